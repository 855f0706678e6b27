cmake_minimum_required(VERSION 3.25)
project(Largest LANGUAGES CXX)

find_package(Opscope 0.2 REQUIRED)
add_executable(largest largest.cpp)
target_link_libraries(largest PRIVATE Opscope::core)
