#include "core/onnx/test_case_writer.h"

#include "core/onnx/value_file.h"
#include "core/onnx/writer.h"
#include "kernels/tensor/error.h"

namespace opscope {

void writeTestCase(const Model& model, std::span<const Tensor> inputs, std::span<const Tensor> outputs,
                   const std::filesystem::path& directory) {
    const std::filesystem::path dataDirectory = directory / "test_data_set_0";
    const auto saveTensors = [&](std::string_view role, std::span<const Tensor> tensors,
                                 const std::vector<ValueId>& values) {
        for (std::size_t index = 0; index < tensors.size(); ++index)
            saveTensorProto(tensors[index], model.values[values[index]].name,
                            dataDirectory / formatText("{}_{}.pb", role, index));
    };
    saveTensors("input", inputs, model.getRequiredInputs());
    saveTensors("output", outputs, model.getMainGraph().outputs);
    saveOnnx(model, directory / "model.onnx");
}

}  // namespace opscope
