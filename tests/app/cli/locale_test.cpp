#include <clocale>

#include "tests/app/window/main_window_driver.h"

using namespace opscope;
using namespace opscope::test;

/// QApplication adopts the user's C locale. libonnx parses its function bodies only once, so this suite needs a
/// separate process.
class LocaleTest : public QObject, MainWindowDriver {
    Q_OBJECT

    /// Returns a compiled glibc LC_NUMERIC file, since the machine may have no locale with a decimal comma.
    static std::string compileDecimalCommaLocale() {
        const auto encodeUint32 = [](std::size_t value) {
            const auto bytes = std::bit_cast<std::array<char, 4>>(static_cast<std::uint32_t>(value));
            return std::string(bytes.begin(), bytes.end());
        };
        // Decimal point, thousands separator, grouping, the first two as wide characters, and the character set.
        const std::array items{encodeUint32(','), encodeUint32(0), encodeUint32(0),
                               encodeUint32(','), encodeUint32(0), std::string("UTF-8\0\0\0", 8)};
        std::string file = encodeUint32(0x20031115 ^ LC_NUMERIC) + encodeUint32(items.size());
        for (std::size_t index = 0; index < items.size(); ++index) file += encodeUint32(4 * (2 + items.size() + index));
        return file + joinText(items, "", std::identity{});
    }

private slots:
    void initTestCase() {
        tempDir.writeFile("comma/LC_NUMERIC", compileDecimalCommaLocale());
        qputenv("LOCPATH", tempDir.getPath().c_str());
        QVERIFY(std::setlocale(LC_NUMERIC, "comma"));
        qunsetenv("LOCPATH");
        QCOMPARE(std::strtod("0,5", nullptr), 0.5);
        openWindow();
    }

    void cleanupTestCase() {
        window.reset();
        std::setlocale(LC_NUMERIC, "C");
    }

    void functionBodyParsingIsLocaleIndependent() {
        Builder model;
        model.output("y", model("HannWindow", {model.constant(Index{4})}));
        dropFile(tempDir.saveModel(model));
        pressKey(Qt::Key_F5);
        QTRY_COMPARE(getLabelText("max"), "1");
        QCOMPARE(getLabelText("mean"), "0.5");
    }

    void onnxTextParsingIsLocaleIndependent() {
        dropFile(tempDir.writeFile("text.onnxtxt", R"(<ir_version: 9, opset_import: ["" : 20]>
            main () => (float[1] y) <float[1] x = {-0.5}> { y = LeakyRelu <alpha = 0.25> (x) })"));
        pressKey(Qt::Key_F5);
        QTRY_COMPARE(getLabelText("min"), "-0.125");
    }
};

OPSCOPE_SUITE(LocaleTest)
#include "locale_test.moc"
