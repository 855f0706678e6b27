#include "core/tensor_io/table_reader.h"

#include "core/tensor_io/number_text.h"
#include "core/tensor_io/statistics.h"
#include "tests/support/models.h"
#include "tests/support/suite.h"

using namespace opscope;
using namespace opscope::test;

class TableReaderTest : public QObject {
    Q_OBJECT

    /// Returns the tensor's shape and elements, or the error message.
    static std::string readAsText(const std::string& text, const Shape& shape, ElementType type = float32,
                                  const std::string& extension = ".csv") {
        try {
            const Tensor tensor = readTable(text, {type, shape, "x", extension}).tensor;
            std::string result = toString(tensor.shape());
            for (Index index = 0; index < tensor.size(); ++index)
                result += (index == 0 ? " " : "|") + (type == ElementType::String
                                                          ? std::string(tensor.data<InternedString>()[index].getView())
                                                          : formatElement(tensor, index));
            return result;
        } catch (const Error& error) {
            return error.what();
        }
    }

    static std::string encodeUtf16(const QString& text, QStringConverter::Encoding encoding) {
        return QByteArray(QStringEncoder(encoding, QStringConverter::Flag::WriteBom)(text)).toStdString();
    }

private slots:
    void everyDialectGivesTheSameTensor_data() {
        QTest::addColumn<std::string>("text");
        const auto addRow = [](const char* name, const std::string& text) { QTest::newRow(name) << text; };
        addRow("pandas", ",a,b\n0,5.75,1200\n1,-7.5,8\n");
        addRow("pandas, numbered columns", ",0,1\n0,5.75,1200\n1,-7.5,8\n");
        addRow("pandas, shuffled index", ",0,1\n17,5.75,1200\n3,-7.5,8\n");
        addRow("pandas, date index", ",a,b\n2020-01-01 10:00:00,5.75,1200\n2020-01-02 10:00:00,-7.5,8\n");
        addRow("pandas, year columns", ",2020,2021\n0,5.75,1200\n1,-7.5,8\n");
        addRow("pandas, saved twice", ",Unnamed: 0,a,b\n0,0,5.75,1200\n1,1,-7.5,8\n");
        addRow("pandas, no index label", "a,b\n0,5.75,1200\n1,-7.5,8\n");
        addRow("pandas, to_string", "      a     b\n0  5.75  1200\n1 -7.50     8");
        addRow("R write.csv", "\"\",\"a\",\"b\"\n\"1\",5.75,1200\n\"2\",-7.5,8\n");
        addRow("R write.csv2", "\"\";\"a\";\"b\"\n\"1\";5,75;1200\n\"2\";-7,5;8\n");
        addRow("R write.table", "\"a\" \"b\"\n\"1\" 5.75 1200\n\"2\" -7.5 8\n");
        addRow("savetxt", "# run 3, [cm]\n# a b\n5.75e+00 1.2e+03\n-7.5e+00 8.0e+00\n# end\n");
        addRow("units", "length [cm],mass [g]\n5.75,1200\n-7.5,8\n");
        addRow("units only", "[cm],[g]\n5.75,1200\n-7.5,8\n");
        addRow("names with spaces", "length [cm] mass [g]\n5.75 1200\n-7.5 8\n");
        addRow("name with a comma and a line break", "\"length,\ncm\",b\n5.75,1200\n-7.5,8\n");
        addRow("title", "Measurements\n5.75,1200\n-7.5,8\n");
        addRow("title and header", "Report,\n,\na,b\n5.75,1200\n-7.5,8\n");
        addRow("quoted decimal commas", "a,b\n\"5,75\",1200\n\"-7,5\",8\n");
        addRow("thousands commas", "5.75,\"1,200\"\n-7.5,8\n");
        addRow("thousands points", "5,75;1.200\n-7,5;8\n");
        addRow("thousands spaces", "5,75\t1\u202f200\n\u22127,5\t8\n");
        addRow("Excel", "\xEF\xBB\xBFsep=;\r\na;b;\r\n5,75;1200;\r\n-7,5;8;\r\n;;\r\n;;\r\n");
        addRow("Windows-1252 header", "L\xe4nge;\xb5m\r\n5,75;1200\r\n-7,5;8\r\n");
        addRow("UTF-16LE", encodeUtf16("a\tb\r\n5.75\t1200\r\n-7.5\t8\r\n", QStringConverter::Utf16LE));
        addRow("UTF-16BE", encodeUtf16("5.75,1200\n-7.5,8", QStringConverter::Utf16BE));
        addRow("CR and blank lines", "\r5.75, 1200\r  \r-7.5, 8\r\r");
        addRow("tabs and spaces", " 5.75  1200\t\n-7.5 8\t\n");
        addRow("brackets", "[[ 5.75 1200]\n [-7.5 8]]\n");
        addRow("title and brackets", "a,b\n[5.75, 1200],\n[-7.5, 8]\n");
    }

    void everyDialectGivesTheSameTensor() {
        QFETCH(const std::string, text);
        QCOMPARE(readAsText(text, {-1, 2}), "[2,2] 5.75|1200|-7.5|8");
    }

    void missingOrAmbiguousValuesNameTheLine_data() {
        QTest::addColumn<std::string>("text");
        QTest::addColumn<int>("columnCount");
        QTest::addColumn<std::string>("message");
        const auto addRow = [](const char* name, const std::string& text, int columnCount, const std::string& message) {
            QTest::newRow(name) << text << columnCount << message;
        };
        const std::string emptyCellError = "the cell is empty; write a number, or nan for a missing value";
        addRow("empty cell", "1\t\t3\n4\t5\t\n", -1, "line 1, column 2: " + emptyCellError);
        addRow("empty first cell", ",2.5\n3.5,4\n", -1, "line 1, column 1: " + emptyCellError);
        addRow("empty last column", "a,b\n1,\n2,\n", -1, "line 2, column 2: " + emptyCellError);
        addRow("empty row", "a,b\n1,2\n,\n3,4\n", 2, "line 3, column 1: " + emptyCellError);
        addRow("empty first row", ",\n3,4\n", 2, "line 1, column 1: " + emptyCellError);
        addRow("blank line in a column", "a\n1\n\n2\n", 1, "line 3, column 1: " + emptyCellError);
        addRow("quoted empty last row", "a\n1\n\"\"\n", 1, "line 3, column 1: " + emptyCellError);
        addRow("NA is not a header", "NA,NA\n1,2\n", 2, "line 1, column 1: \"NA\" is not a number");
        addRow("#N/A is not a comment", "1,2\n#N/A,3\n", 2, "line 2, column 1: \"#N/A\" is not a number");
        addRow("a malformed number is not a header", "5.7.3\n2\n", 1, "line 1, column 1: \"5.7.3\" is not a number");
        addRow("invalid digit groups", "1.5;1,2,3\n", 2, "line 1, column 2: \"1,2,3\" is not a number");
        addRow("short row", "1,2\n3\n", 2, "line 2 has 1 column, but the table has 2");
        addRow("unquoted decimal commas", "a,b\n5,73,2,43\n", -1,
               "line 2 has 4 columns, but the header in line 1 has 2");
        addRow("one column of decimal commas", "a\n5,73\n7,32\n", -1,
               "line 2 has 2 columns, but the header has 1; if its comma is a decimal mark, write it as a point");
        addRow("thousands or decimal", "1;\"1,200\"\n", 2,
               "line 1, column 2: \"1,200\" may have a decimal mark or a thousands separator; write decimals with a "
               "point, and no separators");
        addRow("numbered header", "0,1\n5.73,2.43\n", 2,
               "line 1 counts the columns from 0, so it may be pandas' default header or data; delete it if it is a "
               "header, or else set the input's shape");
        addRow(
            "index without a header", "0,5.73\n1,2.43\n", -1,
            "the first column counts 0, 1, ... from line 1, so it may be an index or data; delete it, or add a header "
            "that names every column");
        addRow("twice the columns", "1,2,3,4\n5,6,7,8\n", 2,
               "the data from line 1 has 2 rows of 4 columns, but the input's shape is [?,2]");
        addRow("index is not a column", ",a\n0,5.5\n1,6.5\n", 2,
               "the data from line 2 has 2 rows of 1 column, but the input's shape is [?,2]");
        addRow("zero after a comma", "5,73\n7,05\n", -1,
               "the comma in line 2 may be a decimal mark or a delimiter; write decimals with a point, and no leading "
               "zeros");
        addRow("unnamed data column", ",b\n5.5,1\n", -1,
               "column 1 has no name and contains \"5.5\" in line 2, so it may be an index or data; name or delete it");
        addRow("two header rows", ",a,a\n,0,1\n0,5.5,6\n", 2,
               "line 2 has no row label, so it may be a second header row or data");
        addRow("unterminated quote", "1,2\n\"3,4\n", 2, "line 2 opens a quote that is never closed");
        addRow("header only", "a,b\n", 2, "line 1 is a header, and no data follows it");
        addRow("overflow", "1,2\n3,1e39\n", 2, "line 2, column 2: float32 cannot represent 1e+39");
    }

    void missingOrAmbiguousValuesNameTheLine() {
        QFETCH(const std::string, text);
        QFETCH(const int, columnCount);
        QTEST(readAsText(text, {-1, columnCount}), "message");
    }

    void aStaticRowCountResolvesANumberedHeader() {
        QCOMPARE(readAsText("0,1\n2,3\n4,5\n", {2, 2}), "[2,2] 2|3|4|5");
        QCOMPARE(readAsText("0,1\n2,3\n4,5\n", {3, 2}), "[3,2] 0|1|2|3|4|5");
        QCOMPARE(readAsText("0 1\n2 3\n", {-1, 2}, float32, ".txt"), "[2,2] 0|1|2|3");
    }

    void rowsAreNeverSplitOrMerged() {
        QCOMPARE(readAsText("1,2,3,4\n5,6,7,8", {-1, 1, 2, 2}), "[2,1,2,2] 1|2|3|4|5|6|7|8");
        QCOMPARE(readAsText("1,2\n3,4", {1, -1, 2}), "[1,2,2] 1|2|3|4");
        QCOMPARE(readAsText("1,2,3,4", {2, 2}), "[2,2] 1|2|3|4");
        QCOMPARE(readAsText("1\n2\n3", {-1, -1}), "[1,3] 1|2|3");
        QCOMPARE(readAsText("a\n1\n2\n3", {-1, -1}), "[3,1] 1|2|3");
        QCOMPARE(readAsText("1\n2\n3", {-1, 3}), "[1,3] 1|2|3");
        QCOMPARE(readAsText("7", {}), "[] 7");
        for (const auto& [text, shape] : std::vector<std::pair<std::string, Shape>>{{"1,2,3,4", {-1, 2}},
                                                                                    {"1,2,3,4", {1, -1, 2}},
                                                                                    {"1\n2\n3\n4", {-1, 2}},
                                                                                    {"1,2\n3,4", {-1, 4}},
                                                                                    {"1,2\n3,4", {4, 1}},
                                                                                    {"5,73\n7,32", {-1, 1}},
                                                                                    {"5,73\n7,32", {-1}}})
            QVERIFY2(readAsText(text, shape).starts_with("the data from line 1 has"), text.c_str());
    }

    void stringsAreSplitIntoColumns() {
        const auto readStrings = [](const std::string& text, const Shape& shape, const char* extension = ".csv") {
            return readAsText(text, shape, ElementType::String, extension);
        };
        QCOMPARE(readStrings("red,small\nblue,\n", {-1, 2}), "[2,2] red|small|blue|");
        QCOMPARE(readStrings("red, small\n#1, \" a \"\n", {-1, 2}), "[2,2] red|small|#1| a ");
        QCOMPARE(readStrings(",color,size\n0,red,\"a,\"\"b\"\"\nc\"\n", {-1, 2}), "[1,2] red|a,\"b\"\nc");
        QCOMPARE(readStrings("a, b\tc\nd, e\tf\n", {-1, 2}, ".tsv"), "[2,2] a, b|c|d, e|f");
        QCOMPARE(readStrings("x\n\"Hello, world\"\n\nbye\n", {-1}), "[3] Hello, world||bye");
        QCOMPARE(readStrings("Hello, world\n\"bye\"\n", {-1}, ".txt"), "[2] Hello, world|\"bye\"");
        QCOMPARE(readStrings("a,caf\xe9\n", {-1, 2}),
                 "line 1, column 2: the text is not UTF-8; save the file as UTF-8");
    }

    void integersKeepEveryDigit() {
        QCOMPARE(readAsText("9007199254740993,2.0,-9223372036854775808", {3}, ElementType::Int64),
                 "[3] 9007199254740993|2|-9223372036854775808");
        QCOMPARE(readAsText("18446744073709551615", {1}, ElementType::UInt64), "[1] 18446744073709551615");
        QCOMPARE(readAsText("-128,127,128", {3}, ElementType::Int8), "line 1, column 3: int8 cannot represent 128");
        QCOMPARE(readAsText("-0,-1", {2}, ElementType::UInt8), "line 1, column 2: uint8 cannot represent -1");
        QCOMPARE(readAsText("TRUE,0,2", {3}, ElementType::Bool), "line 1, column 3: bool cannot represent 2");
    }

    void typedValuesHaveNoHeaderOrIndex() {
        VERIFY_NO_ERROR(compareTensors(parseTable("0,1\n1,2.5", float32), makeFloats({2, 2}, {0, 1, 1, 2.5})));
    }

    void randomTablesRoundTrip() {
        VERIFY_NO_ERROR(forEachSeed(200, [](Random& random) {
            const Tensor expected = random.makeTensor({random.nextInt(1, 90), random.nextInt(1, 5)});
            const char delimiter = ",;\t"[random.nextInt(0, 2)];
            const bool hasDecimalComma = random.nextBool();
            const bool hasIndex = random.nextBool();
            const bool hasHeader = hasIndex || random.nextBool();
            const std::string quote = hasDecimalComma || random.nextBool() ? "\"" : "";
            const std::string lineEnding = random.nextBool() ? "\n" : "\r\n";
            std::string text;
            for (Index row = hasHeader ? -1 : 0; row < expected.shape()[0]; ++row) {
                if (hasIndex) text += (row < 0 ? "" : std::to_string(random.nextInt(0, 999))) + delimiter;
                for (Index column = 0; column < expected.shape()[1]; ++column) {
                    std::string cell = row < 0 ? formatText("f{} [m]", column)
                                               : formatText("{:.12f}", getElement(expected, {row, column}));
                    if (hasDecimalComma) std::ranges::replace(cell, '.', ',');
                    text += formatText("{0}{1}{0}{2}", quote, cell,
                                       column + 1 < expected.shape()[1] ? std::string{delimiter} : lineEnding);
                }
            }
            return compareTensors(readTable(text, {float32}).tensor, expected, 1e-7);
        }));
    }
};

OPSCOPE_SUITE(TableReaderTest)
#include "table_reader_test.moc"
