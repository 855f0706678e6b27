#include "core/weights/weights_writer.h"

#include "core/io/archive.h"
#include "core/support/file_extension.h"
#include "core/tensor_io/npz.h"
#include "core/tensor_io/safetensors.h"
#include "core/tensor_io/statistics.h"
#include "core/weights/json_msgpack.h"
#include "kernels/base/cast.h"

namespace opscope {

bool hasWeightsFileExtension(const std::filesystem::path& path) {
    return hasExtension(path, {".mpk", ".json", ".safetensors", ".npz"}) ||
           (getExtension(path) == ".gz" && getExtension(path.stem()) == ".mpk");
}

void saveWeights(const std::vector<NamedWeight>& weights, const std::filesystem::path& path) {
    if (!hasWeightsFileExtension(path))
        fail("the name of the weights file \"{}\" must end in {}", path.string(), weightsFileExtensions);
    const std::string extension = getExtension(path);
    if (extension == ".safetensors") {
        saveSafetensors(weights, path);
    } else if (extension == ".npz") {
        saveNpz(
            [&](ArraySink addArray) {
                for (const auto& [name, weight] : weights) addArray(name, weight->readUncached());
            },
            path);
    } else if (extension == ".gz") {
        ArchiveWriter gzipWriter(path, ArchiveWriter::Format::Gzip);
        writeMsgpackWeights(weights,
                            [&](std::string_view chunk) { gzipWriter.write(std::as_bytes(std::span(chunk))); });
        gzipWriter.commit();
    } else {
        OutputFile file(path);
        const auto writeWeights = extension == ".json" ? writeJsonWeights : writeMsgpackWeights;
        writeWeights(weights, [&](std::string_view chunk) { file.write(chunk); });
        file.commit();
    }
}

WeightPtr toFloat16Weight(const NamedWeight& entry) {
    const ElementType type = entry.weight->getType();
    if (!isFloat(type) || getBitWidth(type) < 16 || type == ElementType::Float16) return entry.weight;
    return std::make_shared<const Weight>(ElementType::Float16, entry.weight->getShape(), [entry] {
        // Magnitudes at or above this threshold round to infinity.
        constexpr double overflowThreshold = 65520;
        const Tensor original = entry.weight->readUncached();
        const Statistics statistics = computeStatistics(original);
        const double extremeValue = -statistics.minimum > statistics.maximum ? statistics.minimum : statistics.maximum;
        if (std::abs(extremeValue) >= overflowThreshold)
            fail(
                "the tensor \"{}\" contains {:g}, which overflows fp16's largest value, 65504; export it at full "
                "precision",
                entry.name, extremeValue);
        return kernels::cast(original, ElementType::Float16);
    });
}

}  // namespace opscope
