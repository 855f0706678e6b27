#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <typeindex>
#include <vector>

#include "kernels/base/function_ref.h"
#include "kernels/tensor/tensor.h"

namespace opscope {

class SourceFile;

/// Accumulates the time spent reading and packing weights. Thread-safe.
class LoadTimer {
public:
    double getMilliseconds() const { return milliseconds_; }
    /// Nested calls count once.
    void measure(FunctionRef<void()> load);

private:
    std::atomic<double> milliseconds_ = 0;
};

/// A constant tensor of a model. Its type and shape are always known; its data is read on first use. Thread-safe.
class Weight {
public:
    /// The position of the stored bytes.
    struct FileLocation {
        std::shared_ptr<const SourceFile> file;
        Index offset = 0;
    };
    /// The reason why the data is unavailable. The model still opens.
    struct Unreadable {
        std::string reason;
    };

    /// Computes the data, for example from a sparse tensor.
    using TensorFactory = std::function<Tensor()>;

    explicit Weight(const Tensor& tensor);
    Weight(ElementType type, const Shape& shape, TensorFactory factory);
    Weight(ElementType type, const Shape& shape, FileLocation location);
    Weight(ElementType type, const Shape& shape, Unreadable unreadable);

    /// Wraps the result of constant folding. The tensor is not copied, so it may have any layout, and its packed forms
    /// are cached from their first use.
    static std::shared_ptr<const Weight> fromFoldedTensor(const Tensor& tensor);

    /// Unique in the process and never reused, unlike an address. Always positive.
    Index getId() const { return id_; }
    ElementType getType() const { return type_; }
    const Shape& getShape() const { return shape_; }
    /// Empty if the data can be read.
    const std::string& getError() const { return error_; }
    bool isLoaded() const;

    /// Returns the contiguous tensor, and caches it. `timer`, if not null, receives the time spent reading.
    Tensor getTensor(LoadTimer* timer = nullptr) const;
    /// Returns the contiguous tensor without caching it.
    Tensor readUncached() const;
    /// Returns a range of the first axis without caching it.
    Tensor readRows(Index firstRow, Index rowCount) const;

    /// Returns the result of `pack()`, cached by `Pack` and `variant` from the second use on and shared by all nodes
    /// and runs. A single run thus packs each weight into the memory that the previous one has just freed, which is in
    /// cache and needs no page faults.
    template <typename Packed, typename Pack>
    std::shared_ptr<const Packed> getPrepacked(const Shape& variant, Pack pack, LoadTimer* timer = nullptr) const {
        const auto packShared = [&]() -> std::shared_ptr<const void> { return std::make_shared<Packed>(pack()); };
        return std::static_pointer_cast<const Packed>(findOrPack(typeid(Pack), variant, packShared, timer));
    }

private:
    struct PackedWeight {
        std::type_index type;
        Shape variant;
        /// Null until the second use.
        std::shared_ptr<const void> packed;
    };

    std::shared_ptr<const void> findOrPack(std::type_index type, const Shape& variant,
                                           FunctionRef<std::shared_ptr<const void>()> pack, LoadTimer* timer) const;
    Tensor getCachedTensor() const;
    Tensor readFromFile(const Shape& shape, Index firstElement) const;

    static Index generateId();

    Index id_ = generateId();
    ElementType type_;
    Shape shape_;
    FileLocation location_;
    TensorFactory factory_;
    std::string error_;
    bool isFolded_ = false;

    // Never held while reading or packing, since those run parallel tasks that may lock it again.
    mutable std::mutex mutex_;
    mutable Tensor cachedTensor_;
    mutable std::vector<PackedWeight> packedWeights_;
};

using WeightPtr = std::shared_ptr<const Weight>;

struct NamedWeight {
    std::string name;
    WeightPtr weight;
};

}  // namespace opscope
