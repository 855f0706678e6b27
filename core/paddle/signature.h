#pragma once

#include "core/paddle/program.h"

namespace opscope::paddle {

/// A parsed `LoweringDef::signature`. Finds a parameter by its canonical name in either format.
class Signature {
public:
    explicit Signature(std::string_view text);

    /// Returns the indices of the input slots of `op` that match `name`, in order of precedence.
    std::vector<std::size_t> findInputSlots(const Op& op, std::string_view name) const;
    /// Returns null if `op` has no output `name`.
    const Slot* findOutputSlot(const Op& op, std::string_view name) const;
    const OpAttribute::Value* findAttributeValue(const Op& op, std::string_view name) const;

    std::string_view getFirstResultName() const { return results_.empty() ? "" : results_[0].names[0]; }
    /// Returns the slot's name in the file, or its canonical name in PIR.
    std::string getSlotRole(const Op& op, std::size_t slot, bool isInput) const;
    bool isInputIgnored(const Op& op, std::size_t input) const;

private:
    struct Parameter {
        std::vector<std::string_view> names;
        bool isIgnored = false;
    };
    using Parameters = std::vector<Parameter>;

    static std::vector<std::size_t> findSlotIndices(const Parameters& parameters, const std::vector<Slot>& opSlots,
                                                    std::string_view name);

    Parameters operands_;
    Parameters attributes_;
    Parameters results_;
};

}  // namespace opscope::paddle
