#include "core/tensor_io/npy.h"

#include <charconv>

#include <utf8_validity.h>

#include "core/io/output_file.h"
#include "core/io/output_path.h"
#include "core/support/unicode.h"
#include "kernels/base/cast.h"
#include "kernels/base/copy.h"
#include "kernels/tensor/error.h"

namespace opscope {
namespace {

constexpr Index maxHeaderBytes = 65536;

struct NumpyType {
    std::string_view code;
    ElementType type;
};

constexpr auto numpyTypes = std::to_array<NumpyType>({
    {"b1", ElementType::Bool},
    {"i1", ElementType::Int8},
    {"i2", ElementType::Int16},
    {"i4", ElementType::Int32},
    {"i8", ElementType::Int64},
    {"u1", ElementType::UInt8},
    {"u2", ElementType::UInt16},
    {"u4", ElementType::UInt32},
    {"u8", ElementType::UInt64},
    {"f2", ElementType::Float16},
    {"f4", ElementType::Float32},
    {"f8", ElementType::Float64},
    {"c8", ElementType::Complex64},
    {"c16", ElementType::Complex128},
});

struct StoredType {
    ElementType type;
    Index itemBytes;
    /// The unit of byte swapping: a number, one component of a complex number, or a character.
    Index unitBytes;
};

StoredType parseStoredType(std::string_view code) {
    if (const auto* match = std::ranges::find(numpyTypes, code, &NumpyType::code); match != numpyTypes.end())
        return {match->type, getByteWidth(match->type), getByteWidth(match->type) / (isComplex(match->type) ? 2 : 1)};
    int length = 0;
    const bool isText = code.starts_with('U') || code.starts_with('S');
    if (!isText || std::from_chars(code.data() + 1, code.data() + code.size(), length).ec != std::errc{} || length < 0)
        fail("element type \"{}\" is not supported", code);
    const Index unitBytes = code[0] == 'U' ? sizeof(wchar_t) : 1;
    return {ElementType::String, length * unitBytes, unitBytes};
}

/// Strings are padded with zeros to one length.
InternedString decodeString(const std::byte* start, const StoredType& stored) {
    const auto trimPadding = []<typename Unit>(std::basic_string_view<Unit> padded) {
        return padded.substr(0, padded.find_last_not_of(Unit{0}) + 1);
    };
    const auto length = static_cast<std::size_t>(stored.itemBytes / stored.unitBytes);
    if (stored.unitBytes == 1)
        return InternedString(trimPadding(std::string_view(reinterpret_cast<const char*>(start), length)));
    return InternedString(toUtf8(trimPadding(std::wstring_view(reinterpret_cast<const wchar_t*>(start), length))));
}

/// Pads the strings with zeros to one length, as NumPy's types U and S do.
template <typename String>
Tensor padStrings(const std::vector<String>& strings) {
    using Unit = std::make_unsigned_t<typename String::value_type>;
    Index maxLength = 1;
    for (const String& text : strings) maxLength = std::max(maxLength, std::ssize(text));
    Tensor units = kernels::makeCopy(kernels::makeZeroScalar(getElementType<Unit>()), {std::ssize(strings), maxLength});
    for (Index index = 0; index < std::ssize(strings); ++index)
        std::ranges::copy(strings[index], units.data<Unit>() + index * maxLength);
    return units;
}

/// Encodes as Unicode strings, or as byte strings if any string is not valid UTF-8.
std::pair<std::string, Tensor> encodeStrings(const Tensor& tensor) {
    std::vector<std::string_view> strings;
    for (const InternedString text : kernels::toStrings(tensor)) {
        if (text.getView().ends_with('\0'))
            fail("string {} ends with a NUL character, which NumPy's string types cannot represent", strings.size());
        strings.push_back(text.getView());
    }
    if (!std::ranges::all_of(strings, [](std::string_view text) { return utf8_range::IsStructurallyValid(text); })) {
        const Tensor bytes = padStrings(strings);
        return {formatText("|S{}", bytes.shape()[1]), bytes};
    }
    std::vector<std::wstring> decoded(strings.size());
    std::ranges::transform(strings, decoded.begin(), fromUtf8);
    const Tensor characters = padStrings(decoded);
    return {formatText("<U{}", characters.shape()[1]), characters};
}

/// Returns the NumPy dtype string for `tensor`, and its elements converted to that dtype.
std::pair<std::string, Tensor> encodeElements(const Tensor& tensor) {
    if (const auto* match = std::ranges::find(numpyTypes, tensor.type(), &NumpyType::type); match != numpyTypes.end())
        return {(getByteWidth(tensor.type()) == 1 ? "|" : "<") + std::string(match->code),
                kernels::toContiguous(tensor)};
    if (isFloat(tensor.type())) return encodeElements(kernels::widenToFloat32(tensor));
    if (isInteger(tensor.type()))
        return encodeElements(
            kernels::cast(tensor, isSignedInteger(tensor.type()) ? ElementType::Int8 : ElementType::UInt8));
    return encodeStrings(tensor);
}

/// `header` is a Python dict literal. Returns the text after the colon that follows `key`.
std::string_view findHeaderValue(std::string_view header, std::string_view key) {
    const std::size_t start = header.find_first_not_of(": ", header.find(':', header.find(key)));
    if (start == std::string_view::npos) fail("the npy header has no {}", key);
    return header.substr(start);
}

Shape parseNpyShape(std::string_view entry) {
    if (!entry.starts_with('(') || entry.find(')') == std::string_view::npos) fail("the npy header has no shape");
    entry = entry.substr(1, entry.find(')') - 1);
    Shape shape;
    // Python 2 wrote an L after each number.
    for (std::size_t position = 0; (position = entry.find_first_not_of(", L", position)) != std::string_view::npos;) {
        Index size = 0;
        const auto [end, error] = std::from_chars(entry.data() + position, entry.data() + entry.size(), size);
        if (error != std::errc{}) fail("shape ({}) is not a list of integers", entry);
        shape.append(size);
        position = end - entry.data();
    }
    return shape;
}

std::string readText(Index length, ByteReader read) {
    std::string text(length, '\0');
    read(std::as_writable_bytes(std::span(text)));
    return text;
}

}  // namespace

Tensor readNpy(Index byteCount, ByteReader read) {
    const std::string preamble = readText(std::ssize(npyMagic) + 2, read);
    if (!preamble.starts_with(npyMagic)) fail("the data is not a NumPy array");
    const std::size_t lengthBytes = preamble[npyMagic.size()] == 1 ? 2 : 4;
    Index headerBytes = 0;
    read(std::as_writable_bytes(std::span(&headerBytes, 1)).first(lengthBytes));
    if (headerBytes > maxHeaderBytes)
        fail("the npy header has {} bytes, but the limit is {}", headerBytes, maxHeaderBytes);
    const std::string header = readText(headerBytes, read);

    const std::string_view quoted = findHeaderValue(header, "descr");
    if (quoted.starts_with('[')) fail("structured arrays are not supported; save each field as a separate array");
    const std::string_view description = quoted.substr(1, quoted.find(quoted[0], 1) - 1);
    const std::string_view code =
        description.substr(std::min(description.find_first_not_of("<>|="), description.size()));
    if (code.starts_with('O'))
        fail("the array contains pickled Python objects, which are never loaded; save a numeric array");
    const Shape shape = parseNpyShape(findHeaderValue(header, "shape"));
    const StoredType stored = parseStoredType(code);
    const Index availableBytes = byteCount - std::ssize(preamble) - static_cast<Index>(lengthBytes) - headerBytes;
    const Index requiredBytes = (shape + Shape{stored.itemBytes}).getElementCount();
    if (requiredBytes != availableBytes)
        fail("{} needs {} bytes of data, but has {}", describe(stored.type, shape), requiredBytes, availableBytes);

    Shape order = Shape::makeAxes(shape.rank());
    if (findHeaderValue(header, "fortran_order").starts_with("True")) std::ranges::reverse(order);
    Tensor tensor(stored.type, shape, order);
    const bool isText = stored.type == ElementType::String;
    const Tensor raw = isText ? Tensor(ElementType::UInt8, {requiredBytes}) : tensor;
    read(raw.getBytes());
    if (description.starts_with('>'))
        for (Index offset = 0; offset < requiredBytes; offset += stored.unitBytes)
            std::reverse(raw.data() + offset, raw.data() + offset + stored.unitBytes);
    for (Index index = 0; isText && index < tensor.size(); ++index)
        tensor.data<InternedString>()[index] = decodeString(raw.data() + index * stored.itemBytes, stored);
    tensor.canonicalize();
    return kernels::toContiguous(tensor);
}

NpyParts toNpy(const Tensor& tensor) {
    const auto [description, elements] = encodeElements(tensor);
    const std::string sizes = joinText(tensor.shape(), "", [](Index size) { return formatText("{}, ", size); });
    std::string entries = formatText("{{'descr': '{}', 'fortran_order': False, 'shape': ({}), }}", description, sizes);
    // The format pads the header with spaces and a newline, so that the data is aligned.
    constexpr Index alignment = 64;
    const Index prefixBytes = std::ssize(npyMagic) + 4;
    entries.resize(roundUp(prefixBytes + std::ssize(entries) + 1, alignment) - prefixBytes, ' ');
    entries.back() = '\n';
    const std::string versionAndLength{1, 0, static_cast<char>(entries.size() & 255),
                                       static_cast<char>(entries.size() >> 8)};
    return {std::string(npyMagic) + versionAndLength + entries, elements};
}

void saveNpy(const Tensor& tensor, const std::filesystem::path& path) {
    requireOutputExtension(path, ".npy");
    const NpyParts parts = toNpy(tensor);
    OutputFile file(path);
    file.write(parts.header);
    file.write(parts.elements.getBytes());
    file.commit();
}

}  // namespace opscope
