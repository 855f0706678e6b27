file(GLOB windowSources CONFIGURE_DEPENDS common/*.cpp controllers/*.cpp controllers/*.h window/*.cpp window/*.h)
add_library(opscope_window STATIC ${windowSources})
group_by_directory(opscope_window)
set_target_properties(opscope_window PROPERTIES AUTOMOC ON)
target_link_libraries(opscope_window PUBLIC opscope_views)
add_dependencies(opscope_window opscope_examples)

file(GLOB commandSources CONFIGURE_DEPENDS cli/*.cpp)
add_executable(opscope main.cpp heap_limit.cpp ${commandSources})
group_by_directory(opscope)
# The lowerings have a function `emit`, which Qt would define as a macro.
target_compile_definitions(opscope PRIVATE QT_NO_EMIT)
target_link_libraries(opscope PRIVATE opscope_window CLI11::CLI11 nlohmann_json::nlohmann_json)
set_source_files_properties(cli/command_line.cpp PROPERTIES COMPILE_DEFINITIONS OPSCOPE_VERSION="${PROJECT_VERSION}")
