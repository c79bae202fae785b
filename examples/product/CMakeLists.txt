# CXX=clang++-22 cmake -B out
# cmake --build out --target contract    # at first, and whenever a link asks for it
# cmake --build out
cmake_minimum_required(VERSION 3.18)
project(app CXX)
find_package(relvt REQUIRED)

add_library(shapes SHARED shapes.cpp)
add_library(plugin MODULE plugin.cpp)
add_executable(app app.cpp)
target_link_libraries(plugin shapes)
target_link_libraries(app shapes ${CMAKE_DL_LIBS})

foreach(module shapes plugin app)
  relvt_enable(${module} PRODUCT app.relvt)
endforeach()
relvt_add_contract(contract app.relvt)
