#include "kernels/base/cast.h"

#include <cmath>

#include "tests/support/suite.h"

using namespace opscope;
using namespace opscope::test;
using namespace opscope::kernels;

class CastTest : public QObject {
    Q_OBJECT

private slots:
    void minifloatsRoundToNearestEven() {
        using enum ElementType;
        const std::map<ElementType, float> maxValues{
            {Float8E4M3FN, 448}, {Float8E4M3FNUZ, 240}, {Float8E5M2, 57344}, {Float8E5M2FNUZ, 57344}, {Float4E2M1, 6}};
        for (const auto& [type, maxValue] : maxValues) {
            const Minifloat format(type);
            std::uint8_t code = 0;
            for (; format.decode(code) < maxValue; ++code) {
                const double midpoint = (format.decode(code) + format.decode(code + 1)) / 2;
                QCOMPARE(format.encode(format.decode(code), {}), code);
                QCOMPARE(format.encode(std::nextafter(midpoint, 0), {}), code);
                QCOMPARE(format.encode(midpoint, {}), code + code % 2);
                QCOMPARE(format.decode(format.encode(-std::nextafter(midpoint, maxValue), {})),
                         -format.decode(code + 1));
            }
            QCOMPARE(format.decode(code), maxValue);
            QCOMPARE(format.encode(INFINITY, {}), code);
        }
    }

    void doublesAreRoundedToHalfOnlyOnce() {
        const Tensor justAboveTie = Tensor::vector(std::vector{1 + 0x1p-11 + 0x1p-40, -1e300});
        QCOMPARE(toDoubles(cast(justAboveTie, ElementType::Float16)), (std::vector<double>{1 + 0x1p-10, -HUGE_VAL}));
    }

    void subByteIntegersWrapAround() {
        const Tensor x = makeIntegers({4}, {7, 8, -9, 21});
        QCOMPARE(toIntegers(cast(x, ElementType::Int4)), (std::vector<Index>{7, -8, 7, 5}));
        QCOMPARE(toIntegers(cast(x, ElementType::UInt2)), (std::vector<Index>{3, 0, 3, 1}));
    }

    void numbersRoundTripThroughStrings() {
        const Tensor floatValues = makeFloats({4}, {0.1F, -INFINITY, NAN, 1e-42F});
        VERIFY_NO_ERROR(
            compareTensors(cast(cast(floatValues, ElementType::String), ElementType::Float32), floatValues));
        const std::vector<Index> largeIntegers{(Index{1} << 62) + 1, -3};
        QCOMPARE(toIntegers(cast(cast(Tensor::vector(largeIntegers), ElementType::String), ElementType::Int64)),
                 largeIntegers);
        COMPARE_ERROR(cast(Tensor::scalar(InternedString("1,5")), ElementType::Float32),
                      "the string \"1,5\" is not a number");
    }
};

OPSCOPE_SUITE(CastTest)
#include "cast_test.moc"
