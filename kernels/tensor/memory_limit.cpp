#include "kernels/tensor/memory_limit.h"

#include <algorithm>
#include <charconv>
#include <cstring>
#include <filesystem>
#include <fstream>

#include <sys/resource.h>
#include <unistd.h>

#include "kernels/tensor/error.h"

namespace opscope {
namespace fs = std::filesystem;
namespace {

/// A process that exceeds a cgroup limit is killed without any allocation failing.
Index clampToCgroupLimits(Index limit) {
    const fs::path root = "/sys/fs/cgroup";
    std::ifstream cgroupFile("/proc/self/cgroup");
    for (std::string line; std::getline(cgroupFile, line);) {
        const bool isUnified = line.starts_with("0::");
        if (!isUnified && line.find(":memory:") == std::string::npos) continue;
        for (fs::path cgroupPath = fs::path(line.substr(line.find('/'))).relative_path();;
             cgroupPath = cgroupPath.parent_path()) {
            std::ifstream file(isUnified ? root / cgroupPath / "memory.max"
                                         : root / "memory" / cgroupPath / "memory.limit_in_bytes");
            if (Index bytes = 0; file >> bytes) limit = std::min(limit, bytes);
            if (cgroupPath.empty()) break;
        }
    }
    return limit;
}

Index detectMemoryLimit() {
    Index limit = clampToCgroupLimits(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
    for (const auto resource : {RLIMIT_AS, RLIMIT_DATA})
        if (rlimit resourceLimit{};
            getrlimit(resource, &resourceLimit) == 0 && resourceLimit.rlim_cur < static_cast<rlim_t>(limit))
            limit = static_cast<Index>(resourceLimit.rlim_cur);
    const char* environmentValue = std::getenv("OPSCOPE_MEMORY_MB");
    if (!environmentValue) return limit;
    int megabytes = 0;
    if (*std::from_chars(environmentValue, environmentValue + std::strlen(environmentValue), megabytes).ptr != '\0' ||
        megabytes < 1)
        fail("OPSCOPE_MEMORY_MB is \"{}\", but must be a positive integer", std::string(environmentValue));
    return std::min(limit, Index{megabytes} << 20);
}

}  // namespace

Index getMemoryLimitBytes() {
    static const Index limit = detectMemoryLimit();
    return limit;
}

Index measureProcessResidentBytes() {
    Index virtualPageCount = 0;
    Index residentPageCount = 0;
    std::ifstream("/proc/self/statm") >> virtualPageCount >> residentPageCount;
    return residentPageCount * sysconf(_SC_PAGESIZE);
}

void requireMemory(Index count, Index bytesPerItem) {
    if (count > getMemoryLimitBytes() / bytesPerItem)
        throw MemoryError(
            formatText("a size of {} exceeds the memory limit of {} bytes", count, getMemoryLimitBytes()));
}

}  // namespace opscope
