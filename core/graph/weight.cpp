#include "core/graph/weight.h"

#include "core/io/source_file.h"
#include "core/support/stopwatch.h"
#include "kernels/base/copy.h"
#include "kernels/base/parallel.h"
#include "kernels/tensor/error.h"
#include "kernels/tensor/stored_bytes.h"

namespace opscope {
namespace {

template <typename Load>
auto measureLoading(LoadTimer* timer, Load load) {
    if (!timer) return load();
    decltype(load()) result;
    timer->measure([&] { result = load(); });
    return result;
}

}  // namespace

void LoadTimer::measure(FunctionRef<void()> load) {
    const double previousMilliseconds = milliseconds_;
    Stopwatch stopwatch;
    load();
    milliseconds_ = previousMilliseconds + stopwatch.takeLapMilliseconds();
}

Index Weight::generateId() {
    static std::atomic<Index> lastId = 0;
    return ++lastId;
}

Weight::Weight(const Tensor& tensor)
    : type_(tensor.type()), shape_(tensor.shape()), cachedTensor_(kernels::toContiguous(tensor)) {}

Weight::Weight(ElementType type, const Shape& shape, TensorFactory factory)
    : type_(type), shape_(shape), factory_(std::move(factory)) {}

Weight::Weight(ElementType type, const Shape& shape, FileLocation location)
    : type_(type), shape_(shape), location_(std::move(location)) {}

Weight::Weight(ElementType type, const Shape& shape, Unreadable unreadable)
    : type_(type), shape_(shape), error_(std::move(unreadable.reason)) {}

std::shared_ptr<const Weight> Weight::fromFoldedTensor(const Tensor& tensor) {
    const auto weight = std::make_shared<Weight>(tensor.type(), tensor.shape(), FileLocation{});
    weight->cachedTensor_ = tensor;
    weight->isFolded_ = true;
    return weight;
}

Tensor Weight::getCachedTensor() const {
    const std::scoped_lock lock(mutex_);
    return cachedTensor_;
}

bool Weight::isLoaded() const {
    return static_cast<bool>(getCachedTensor());
}

Tensor Weight::readUncached() const {
    if (Tensor cached = getCachedTensor()) return cached;
    return factory_ ? factory_() : readFromFile(shape_, 0);
}

Tensor Weight::getTensor(LoadTimer* timer) const {
    if (Tensor cached = getCachedTensor()) return cached;
    const Tensor newTensor = measureLoading(timer, [&] { return readUncached(); });
    const std::scoped_lock lock(mutex_);
    if (!cachedTensor_) cachedTensor_ = newTensor;
    return cachedTensor_;
}

Tensor Weight::readRows(Index firstRow, Index rowCount) const {
    // The rows of a sub-byte type need not start at a byte boundary.
    if (isLoaded() || factory_ || getBitWidth(type_) < 8) return getTensor().slice(0, firstRow, rowCount);
    return readFromFile(shape_.withValue(0, rowCount), firstRow * shape_.dropFront(1).getElementCount());
}

Tensor Weight::readFromFile(const Shape& shape, Index firstElement) const {
    if (!error_.empty()) throw Error(error_);
    if (getBitWidth(type_) < 8) {
        const std::string bytes =
            location_.file->read(location_.offset, countStoredBytes(type_, shape.getElementCount()));
        return fromStoredBytes(type_, shape, std::as_bytes(std::span(bytes)));
    }
    Tensor tensor(type_, shape);
    const Index fileOffset = location_.offset + firstElement * getByteWidth(type_);
    // One huge page, so that two threads seldom fault on the same page.
    constexpr Index chunkBytes = Index{2} << 20;
    kernels::parallelFor(ceilDiv(tensor.getByteCount(), chunkBytes), chunkBytes, [&](Index begin, Index end) {
        const Index firstByte = begin * chunkBytes;
        location_.file->read(
            fileOffset + firstByte,
            tensor.getBytes().subspan(firstByte, std::min(end * chunkBytes, tensor.getByteCount()) - firstByte));
    });
    tensor.canonicalize();
    return tensor;
}

std::shared_ptr<const void> Weight::findOrPack(std::type_index type, const Shape& variant,
                                               FunctionRef<std::shared_ptr<const void>()> pack,
                                               LoadTimer* timer) const {
    // Checked first, since packing allocates for the declared shape, which the data may not match.
    if (!error_.empty()) throw Error(error_);
    std::unique_lock lock(mutex_);
    const Index position =
        std::ranges::find_if(
            packedWeights_, [&](const PackedWeight& entry) { return entry.type == type && entry.variant == variant; }) -
        packedWeights_.begin();
    const bool isFirstUse = position == std::ssize(packedWeights_);
    if (isFirstUse) packedWeights_.push_back({type, variant});
    if (packedWeights_[position].packed) return packedWeights_[position].packed;
    lock.unlock();
    std::shared_ptr<const void> packed = measureLoading(timer, pack);
    lock.lock();
    if (!isFirstUse || isFolded_) packedWeights_[position].packed = packed;
    return packed;
}

}  // namespace opscope
