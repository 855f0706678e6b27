file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp *.h)
add_library(opscope_views STATIC ${sources})
group_by_directory(opscope_views)
# These directories are too small to be worth parsing Qt's headers for each.
list(FILTER sources EXCLUDE REGEX "/views/(common|painting|graph|values)/[^/]*$")
set_source_files_properties(${sources} PROPERTIES UNITY_GROUP panels)
set_target_properties(opscope_views PROPERTIES AUTOMOC ON)
target_link_libraries(opscope_views PUBLIC opscope_core Qt6::Widgets PRIVATE opscope_icons)
