set(CMAKE_UNITY_BUILD OFF)

add_library(fuzz_targets STATIC file_target.cpp model_targets.cpp text_target.cpp)
target_link_libraries(fuzz_targets PUBLIC opscope_views test_support)

# Built in every configuration, for the warnings and the linter.
add_library(fuzz_engine OBJECT libfuzzer_entry_points.cpp model_mutator.cpp)
target_link_libraries(fuzz_engine PUBLIC fuzz_targets protobuf::libprotobuf nlohmann_json::nlohmann_json)
target_compile_options(fuzz_engine PRIVATE -O1)

if(isSanitized)
    add_executable(fuzzer)
    target_link_libraries(fuzzer PRIVATE fuzz_engine)
    target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
endif()
