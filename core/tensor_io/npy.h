#pragma once

#include <filesystem>
#include <string>

#include "kernels/base/function_ref.h"
#include "kernels/tensor/tensor.h"

namespace opscope {

constexpr std::string_view npyMagic = "\x93NUMPY";

/// Fills the entire span from a stream, or throws.
using ByteReader = FunctionRef<void(std::span<std::byte>)>;

/// Reads an array of either byte order and memory order from a stream of `byteCount` bytes.
Tensor readNpy(Index byteCount, ByteReader read);

/// An npy file is its header followed by the elements' bytes.
struct NpyParts {
    std::string header;
    Tensor elements;
};
/// A type that NumPy lacks is widened losslessly to one that NumPy supports.
NpyParts toNpy(const Tensor& tensor);
void saveNpy(const Tensor& tensor, const std::filesystem::path& path);

}  // namespace opscope
