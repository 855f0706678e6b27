#include "core/io/file_hash.h"

#include <absl/strings/escaping.h>
#include <openssl/evp.h>
#include <openssl/sha.h>

#include "core/io/source_file.h"
#include "kernels/tensor/error.h"

namespace opscope {

std::string computeSha256(const std::filesystem::path& path) {
    constexpr Index hashChunkBytes = Index{1} << 18;
    const SourceFile file(path);
    const std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> context(EVP_MD_CTX_new(), EVP_MD_CTX_free);
    const auto requireSuccess = [&](bool isSuccess) {
        if (!isSuccess) fail("OpenSSL cannot compute the SHA-256 digest of \"{}\"", path.string());
    };
    requireSuccess(context && EVP_DigestInit_ex(context.get(), EVP_sha256(), nullptr) == 1);
    for (Index offset = 0; offset < file.size(); offset += hashChunkBytes) {
        const std::string chunk = file.read(offset, std::min(hashChunkBytes, file.size() - offset));
        requireSuccess(EVP_DigestUpdate(context.get(), chunk.data(), chunk.size()) == 1);
    }
    std::string digest(SHA256_DIGEST_LENGTH, '\0');
    requireSuccess(EVP_DigestFinal_ex(context.get(), reinterpret_cast<unsigned char*>(digest.data()), nullptr) == 1);
    return absl::BytesToHexString(digest);
}

}  // namespace opscope
