#include "kernels/simd/dispatch.h"

#include <cstdlib>
#include <filesystem>
#include <string>

#include <dlfcn.h>

#include "kernels/tensor/error.h"

namespace opscope::simd {
namespace {

struct InstructionSet {
    std::string name;
    bool isSupported;
};

std::vector<InstructionSet> detectInstructionSets() {
    std::vector<InstructionSet> sets{{"baseline", true}};
#ifdef __x86_64__
    // These also check that the operating system saves the wide registers.
    sets.push_back({"avx2", __builtin_cpu_supports("x86-64-v3") != 0});
    sets.push_back({"avx512", __builtin_cpu_supports("x86-64-v4") != 0});
    sets.push_back({"avx512vnni", sets.back().isSupported && __builtin_cpu_supports("avx512vnni") != 0});
#endif
    return sets;
}

/// Modules are located next to this library. There is no search path, so a model's directory cannot supply one.
std::filesystem::path getModuleDirectory() {
    static const char anchor = 0;
    Dl_info library{};
    dladdr(&anchor, &library);
    return std::filesystem::path(library.dli_fname).parent_path() / "opscope";
}

const KernelSet* loadKernelSet(const std::string& name) {
    const std::filesystem::path file = getModuleDirectory() / ("kernels_" + name + ".so");
    void* module = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
    const void* table = module ? dlsym(module, "opscopeKernelSet") : nullptr;
    if (!table) fail("cannot load the {} kernels: {}", name, std::string(dlerror()));
    return static_cast<const KernelSet*>(table);
}

const KernelSet* selectKernelSet() {
    const char* environmentValue = std::getenv("OPSCOPE_ISA");
    const std::string maxIsaName = environmentValue ? environmentValue : "";
    const std::vector<InstructionSet> sets = detectInstructionSets();
    std::string bestIsaName;
    for (const InstructionSet& set : sets) {
        if (set.isSupported) bestIsaName = set.name;
        if (set.name == maxIsaName) return loadKernelSet(bestIsaName);
    }
    if (!maxIsaName.empty())
        fail("OPSCOPE_ISA is \"{}\", but must be one of: {}", maxIsaName,
             joinText(sets, ", ", [](const InstructionSet& set) { return set.name; }));
    return loadKernelSet(bestIsaName);
}

const KernelSet*& getActiveKernelsPointer() {
    static const KernelSet* kernels = selectKernelSet();
    return kernels;
}

}  // namespace

const KernelSet& getActiveKernels() {
    return *getActiveKernelsPointer();
}

std::vector<const KernelSet*> getSupportedKernelSets() {
    std::vector<const KernelSet*> sets;
    for (const InstructionSet& set : detectInstructionSets())
        if (set.isSupported) sets.push_back(loadKernelSet(set.name));
    return sets;
}

ScopedKernelSet::ScopedKernelSet(const KernelSet& kernels) : active_(getActiveKernelsPointer()), previous_(active_) {
    active_ = &kernels;
}

ScopedKernelSet::~ScopedKernelSet() {
    active_ = previous_;
}

}  // namespace opscope::simd
