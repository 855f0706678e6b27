#include "core/export/cpp_source.h"

#include <absl/strings/escaping.h>

#include "core/export/cpp_builder_calls.h"
#include "core/export/cpp_formatting.h"
#include "core/io/output_file.h"
#include "core/weights/json_msgpack.h"
#include "core/weights/weights_writer.h"

namespace opscope {
namespace fs = std::filesystem;
namespace {

std::string formatHeader(const Model& model, const std::string& typeName, const std::string& constructor) {
    const auto formatValueList = [&](const std::vector<ValueId>& values) {
        return joinText(values, "", [&](ValueId id) {
            const Value& value = model.values[id];
            return formatText("///   {}: {}\n", cpp::toLiteral(value.name), cpp::toLiteral(toString(value.type)));
        });
    };
    return formatText(R"(// Written by `opscope export`. Link with Opscope::core.
#pragma once

#include <opscope/opscope.h>

/// To run it: `const opscope::NamedValues outputs = {0}().run(inputs);`
///
/// Inputs:
{1}/// Outputs:
{2}struct {0} : opscope::Session {{
    {3};
}};
)",
                      typeName, formatValueList(model.getRequiredInputs()),
                      formatValueList(model.getMainGraph().outputs), constructor);
}

/// Writes `weights` in chunks, as compilers limit the length of a string literal.
void writeEmbeddedWeights(std::span<const NamedWeight> weights, OutputFile& source) {
    constexpr std::size_t chunkBytes = 45000;
    constexpr std::size_t lineLength = 112;
    std::string chunk;
    const auto flushChunk = [&] {
        const std::string encoded = absl::Base64Escape(std::exchange(chunk, {}));
        std::string lines;
        for (std::size_t index = 0; index < encoded.size(); index += lineLength)
            lines.append(index == 0 ? "    \"" : "\"\n    \"").append(encoded, index, lineLength);
        source.write(lines + "\",\n");
    };
    source.write("\n// The MessagePack weights file, in base64.\nconst char* const embeddedWeights[] = {\n");
    writeMsgpackWeights(weights, [&](std::string_view bytes) {
        while (!bytes.empty()) {
            if (chunk.size() == chunkBytes) flushChunk();
            const std::string_view prefix = bytes.substr(0, chunkBytes - chunk.size());
            chunk += prefix;
            bytes.remove_prefix(prefix.size());
        }
    });
    flushChunk();
    source.write("};\n");
}

}  // namespace

std::vector<fs::path> saveCppSource(const Model& model, const fs::path& path, const fs::path& weightsPath,
                                    bool convertsToFloat16) {
    std::vector files{path, fs::path(path).replace_extension(".h")};
    const std::string headerName = files[1].filename();
    if (std::ranges::any_of(headerName, [](unsigned char byte) { return byte < ' ' || byte == '"' || byte == '\\'; }))
        fail("\"{}\" is not a valid file name for an #include; choose a name without quotes or backslashes",
             headerName);
    if (!weightsPath.empty()) files.push_back(weightsPath);
    for (const fs::path& file : files) requireNotAnInput(file, model.files);

    const cpp::BuilderCalls calls = cpp::generateBuilderCalls(model, convertsToFloat16);
    const std::string typeName = cpp::toTypeName(path.stem().string());
    OutputFile header(files[1]);
    header.write(formatHeader(model, typeName,
                              weightsPath.empty() ? typeName + "()"
                                                  : formatText("explicit {}(const std::filesystem::path& weights = {})",
                                                               typeName, cpp::toLiteral(weightsPath.string()))));
    OutputFile source(path);
    source.write(formatText(R"(// Written by `opscope export`.
#include "{}"

#include <cmath>
#include <cstdint>

// This runs once, and optimizing it would take long.
#ifdef __clang__
#pragma clang optimize off
#elif defined(__GNUC__)
#pragma GCC optimize("O0")
#endif

namespace opscope {{
namespace {{

Model buildModel([[maybe_unused]] const WeightRecord& weights) {{
{}    return model.finish();
}}
)",
                            headerName, calls.text));
    if (weightsPath.empty()) writeEmbeddedWeights(calls.weights, source);
    source.write(
        formatText("\n}}  // namespace\n}}  // namespace opscope\n\n"
                   "{0}::{0}({1})\n    : opscope::Session(opscope::buildModel(opscope::WeightRecord({2}))) {{}}\n",
                   typeName, weightsPath.empty() ? "" : "const std::filesystem::path& weights",
                   weightsPath.empty() ? "opscope::embeddedWeights" : "weights"));
    if (!weightsPath.empty()) saveWeights(calls.weights, weightsPath);
    header.commit();
    source.commit();
    return files;
}

}  // namespace opscope
