file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(opscope_core SHARED ${sources})
group_by_directory(opscope_core)
target_link_libraries(opscope_core PUBLIC opscope_kernels
                                   PRIVATE paddle_schema ONNX::onnx ONNX::onnx_proto protobuf::libprotobuf
                                           LibArchive::LibArchive ICU::uc nlohmann_json::nlohmann_json re2::re2
                                           utf8_range::utf8_validity yaml-cpp::yaml-cpp absl::strings ${sndfileLibrary}
                                           report_templates pantor::inja OpenSSL::Crypto)
if(isSanitized)
    target_compile_options(opscope_core PRIVATE -fsanitize-coverage=trace-cmp)
endif()
