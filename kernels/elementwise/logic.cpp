#include "kernels/elementwise/logic.h"

#include <functional>

#include "kernels/base/blocks.h"
#include "kernels/base/cast.h"
#include "kernels/tensor/error.h"

namespace opscope::kernels {

Tensor compare(Comparison comparison, const Tensor& left, const Tensor& right) {
    if (comparison == Comparison::Greater) return compare(Comparison::Less, right, left);
    if (comparison == Comparison::GreaterOrEqual) return compare(Comparison::LessOrEqual, right, left);
    requireSameType(left, right);
    if (left.type() == ElementType::String && comparison == Comparison::Equal)
        return mapElements<InternedString, InternedString>(ElementType::Bool, {&left, &right}, std::equal_to{});
    return visitNumberOrBool(left.type(), [&]<typename T>(T) {
        const auto map = [&](auto predicate) {
            return mapElements<T, T>(ElementType::Bool, {&left, &right}, predicate);
        };
        if (comparison == Comparison::Equal) return map(std::equal_to{});
        return comparison == Comparison::Less ? map(std::less{}) : map(std::less_equal{});
    });
}

Tensor bitwise(Bitwise function, const Tensor& left, const Tensor& right) {
    requireSameType(left, right);
    return visitInteger(
        left.type() == ElementType::Bool ? ElementType::UInt8 : left.type(), [&]<typename Element>(Element) {
            using T = std::make_unsigned_t<Element>;
            const auto map = [&](auto operation) { return mapElements<T, T>(left.type(), {&left, &right}, operation); };
            constexpr T bitWidth = 8 * sizeof(T);
            switch (function) {
                case Bitwise::And: return map(std::bit_and<T>{});
                case Bitwise::Or: return map(std::bit_or<T>{});
                case Bitwise::Xor: return map(std::bit_xor<T>{});
                case Bitwise::ShiftLeft:
                    return map([](T a, T shift) { return static_cast<T>(shift < bitWidth ? a << shift : 0); });
                case Bitwise::ShiftRight: break;
            }
            // Signed types use an arithmetic shift. A negative count converts to an out-of-range unsigned count.
            return map([](T a, T shift) {
                const auto value = static_cast<Element>(a);
                return static_cast<T>(shift < bitWidth ? value >> shift : value >> (bitWidth - 1) >> 1);
            });
        });
}

Tensor invert(const Tensor& x) {
    return bitwise(Bitwise::Xor, x, cast(Tensor::scalar(Index{-1}), x.type()));
}

Tensor where(const Tensor& condition, const Tensor& ifTrue, const Tensor& ifFalse) {
    if (condition.type() != ElementType::Bool) fail("the condition is {}, but must be bool", describe(condition));
    requireSameType(ifTrue, ifFalse);
    return visitByWidth(ifTrue.type(), [&]<typename T>(T) {
        return mapElements<std::uint8_t, T, T>(
            ifTrue.type(), {&condition, &ifTrue, &ifFalse}, [](std::uint8_t flag, T first, T second) {
                // Branchless, since random flags would cause mispredictions.
                if constexpr (std::is_integral_v<T>)
                    return static_cast<T>(second ^ ((first ^ second) & (T{0} - flag)));
                else
                    return flag != 0 ? first : second;
            });
    });
}

}  // namespace opscope::kernels
