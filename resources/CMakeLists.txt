file(GLOB icons CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} icons/*.svg)
add_library(opscope_icons STATIC)
target_link_libraries(opscope_icons PRIVATE Qt6::Core)
qt_add_resources(opscope_icons icons PREFIX / FILES ${icons})

add_executable(make_example examples/edge_directions.cpp)
target_link_libraries(make_example PRIVATE opscope_core)
set_target_properties(make_example PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

set(examples ${PROJECT_BINARY_DIR}/share/opscope/examples)
file(MAKE_DIRECTORY ${examples})
add_custom_command(OUTPUT ${examples}/edge_directions.onnx COMMAND make_example ${examples}/edge_directions.onnx
                   DEPENDS make_example)
add_custom_target(opscope_examples DEPENDS ${examples}/edge_directions.onnx)

set(schema ${CMAKE_CURRENT_BINARY_DIR}/paddle_autogen)
file(MAKE_DIRECTORY ${schema})
add_custom_command(OUTPUT ${schema}/paddle_program.pb.cc ${schema}/paddle_program.pb.h
                   COMMAND protobuf::protoc --proto_path ${CMAKE_CURRENT_SOURCE_DIR} --cpp_out ${schema} paddle_program.proto
                   DEPENDS paddle_program.proto)
add_library(paddle_schema STATIC ${schema}/paddle_program.pb.cc)
target_include_directories(paddle_schema SYSTEM PUBLIC ${schema})
target_link_libraries(paddle_schema PUBLIC protobuf::libprotobuf)

# Each report template becomes a constant of report_templates.h, named like its file: pageCss for page.css.
file(GLOB templates CONFIGURE_DEPENDS report/*)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${templates})
set(header "#pragma once\n#include <string_view>\nnamespace opscope::report_templates {\n")
foreach(template IN LISTS templates)
    cmake_path(GET template FILENAME name)
    while(name MATCHES "[._](.)")
        string(TOUPPER ${CMAKE_MATCH_1} initial)
        string(REPLACE ${CMAKE_MATCH_0} ${initial} name ${name})
    endwhile()
    file(READ ${template} text)
    string(APPEND header "constexpr std::string_view ${name} = R\"template(${text})template\";\n")
endforeach()
file(CONFIGURE OUTPUT report_autogen/report_templates.h CONTENT "@header@}\n" @ONLY)
add_library(report_templates INTERFACE)
target_include_directories(report_templates SYSTEM INTERFACE ${CMAKE_CURRENT_BINARY_DIR}/report_autogen)
