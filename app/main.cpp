#include <csignal>
#include <iostream>

#include "app/cli/command_line.h"
#include "app/cli/printing.h"
#include "app/common/image_reader.h"
#include "app/common/installation.h"
#include "app/window/launch.h"
#include "core/support/formatting.h"
#include "core/tensor_io/image_decoder.h"
#include "kernels/base/execution_context.h"
#include "kernels/simd/dispatch.h"
#include "kernels/tensor/memory_limit.h"

// NOLINTNEXTLINE(bugprone-exception-escape): throws only if memory runs out while reporting an error
int main(int argumentCount, char** arguments) {
    using namespace opscope;
    app::Options options;
    app::useBundledFiles();
    setImageDecoder(app::readImage);
    // Make a write beyond the process's file size limit fail with an error, as on a full disk.
    std::signal(SIGXFSZ, SIG_IGN);
    app::ExitStatus status = app::Success;
    try {
        if (const auto command = app::parseCommandLine(argumentCount, arguments, options, app::runWindowCommand)) {
            // Read the environment variables now, so that an invalid value is not attributed to a file or a node.
            simd::getActiveKernels();
            getMemoryLimitBytes();
            const ExecutionContext context{ThreadPool(options.threadCount)};
            // Reading inputs and writing results use these threads too.
            context.execute([&] { status = command(options, context); });
        }
        if (!std::cout.flush()) fail("cannot write to the standard output");
    } catch (const std::exception& error) {
        if (options.printsJson) app::printJson({{"error", getErrorMessage(error)}});
        std::cerr << "opscope: " << escapeUnprintable(getErrorMessage(error)) << '\n';
        return app::Failure;
    }
    return status;
}
