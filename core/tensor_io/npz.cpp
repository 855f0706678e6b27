#include "core/tensor_io/npz.h"

#include <set>

#include "core/io/archive.h"
#include "core/io/binary_fields.h"
#include "core/support/formatting.h"
#include "core/tensor_io/npy.h"
#include "kernels/tensor/memory_limit.h"

namespace opscope {
namespace {

constexpr std::string_view arraySuffix = ".npy";
constexpr Index maxZipNameBytes = 65535;
constexpr Index maxArrayNameBytes = maxZipNameBytes - std::ssize(arraySuffix);

/// libarchive normalizes a member's name (backslashes, Unicode composition), but it must equal a tensor's. So the name
/// is read from the member's local header, which ends at `dataOffset`.
std::string readMemberName(const SourceFile& file, Index dataOffset) {
    constexpr std::size_t fixedHeaderBytes = 30;
    constexpr std::size_t lengthsOffset = 26;
    constexpr Index maxLocalHeaderBytes = fixedHeaderBytes + 2 * maxZipNameBytes;
    for (const Index windowBytes : {Index{1024}, maxLocalHeaderBytes}) {
        const std::string window =
            file.read(std::max<Index>(dataOffset - windowBytes, 0), std::min(dataOffset, windowBytes));
        for (std::size_t start = window.size();
             start > 0 && (start = window.rfind("PK\3\4", start - 1)) != window.npos;) {
            if (start + fixedHeaderBytes > window.size()) continue;
            const std::size_t nameLength = readUnsigned(window, start + lengthsOffset, 2);
            const std::size_t extraLength = readUnsigned(window, start + lengthsOffset + 2, 2);
            if (start + fixedHeaderBytes + nameLength + extraLength == window.size())
                return window.substr(start + fixedHeaderBytes, nameLength);
        }
    }
    fail("the zip header before byte {} is corrupt", dataOffset);
}

void requireStorableName(const std::string& name) {
    if (name.find('\0') != name.npos)
        fail("the tensor name \"{}\" has a NUL character, which npz does not support", escapeInvalidUtf8(name));
    if (const Index length = std::ssize(escapeInvalidUtf8(name)); length > maxArrayNameBytes)
        fail("the tensor name \"{}...\" has {} bytes, but the limit in an npz is {}",
             escapeInvalidUtf8(name.substr(0, 40)), length, maxArrayNameBytes);
}

void forEachMember(const SourceFile& file, FunctionRef<void(archive*, const std::string& name, Index size)> visit) {
    const Utf8Locale locale;  // libarchive converts names using the locale
    const Archive zip = openArchive(file, archive_read_support_format_zip_seekable);
    archive_entry* entry = nullptr;
    for (int status = 0; (status = archive_read_next_header(zip.get(), &entry)) != ARCHIVE_EOF;) {
        if (status != ARCHIVE_OK || !archive_entry_pathname(entry)) failWithArchiveError(zip.get());
        visit(zip.get(), readMemberName(file, archive_filter_bytes(zip.get(), 0)), archive_entry_size(entry));
    }
}

Tensor readMember(archive* zip, Index size) {
    Tensor tensor = readNpy(size, [&](std::span<std::byte> target) {
        while (!target.empty()) {
            const la_ssize_t count = archive_read_data(zip, target.data(), target.size());
            if (count <= 0) failWithArchiveError(zip);
            target = target.subspan(count);
        }
    });
    // The checksum is compared only on reaching the member's end.
    if (std::byte extraByte{}; archive_read_data(zip, &extraByte, 1) != 0) failWithArchiveError(zip);
    return tensor;
}

NpyParts toNamedNpy(const std::string& name, const Tensor& tensor) {
    try {
        return toNpy(tensor);
    } catch (const Error& error) {
        fail("cannot save \"{}\": {}", name, std::string(error.what()));
    }
}

}  // namespace

std::vector<NamedRuntimeValue> readNpz(const SourceFile& file) {
    Index remainingBytes = getMemoryLimitBytes();
    forEachMember(file, [&](archive* /*zip*/, const std::string& name, Index size) {
        if (!name.ends_with(arraySuffix)) fail("member \"{}\" is not a NumPy array", name);
        if (size < 0 || size > remainingBytes)
            fail("the decompressed size exceeds the memory limit of {} bytes", getMemoryLimitBytes());
        remainingBytes -= size;
    });
    std::vector<NamedRuntimeValue> arrays;
    forEachMember(file, [&](archive* zip, const std::string& member, Index size) {
        const std::string name = member.substr(0, member.size() - arraySuffix.size());
        try {
            arrays.push_back({name, readMember(zip, size)});
        } catch (const Error& error) {
            fail("array \"{}\": {}", name, std::string(error.what()));
        }
    });
    file.requireUnchanged();
    return arrays;
}

void saveNpz(FunctionRef<void(ArraySink)> writeArrays, const std::filesystem::path& path) {
    ArchiveWriter zip(path, ArchiveWriter::Format::StoredZip);
    std::set<std::string> names;
    writeArrays([&](const std::string& valueName, const RuntimeValue& value) {
        for (const auto& [suffix, tensor] : flattenTensors(value)) {
            requireStorableName(valueName + suffix);
            const std::string name = escapeInvalidUtf8(valueName) + suffix;
            if (!names.insert(name).second) fail("two tensors would be saved under the name \"{}\"", name);
            const NpyParts npy = toNamedNpy(name, tensor);
            zip.startMember(name + std::string(arraySuffix), std::ssize(npy.header) + npy.elements.getByteCount());
            zip.write(std::as_bytes(std::span(npy.header)));
            zip.write(npy.elements.getBytes());
        }
    });
    zip.commit();
}

void saveNpz(std::span<const NamedRuntimeValue> arrays, const std::filesystem::path& path) {
    saveNpz(
        [&](ArraySink addArray) {
            for (const NamedRuntimeValue& array : arrays) addArray(array.name, array.value);
        },
        path);
}

}  // namespace opscope
