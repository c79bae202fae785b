# relvt_enable(<target> [THIN] [OPTIONS <link option>...])
#
# Compiles a target with relvt and LTO, and links it with ld.relvt. Call it for each static library
# that goes into the target too. OPTIONS are those of ld.relvt, such as --relvt-private=*.

set(relvt_VERSION @VERSION@)

function(relvt_enable target)
  cmake_parse_arguments(PARSE_ARGV 1 given THIN "" OPTIONS)
  if(given_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "relvt_enable: unknown arguments: ${given_UNPARSED_ARGUMENTS}")
  endif()
  if(NOT CMAKE_CXX_COMPILER_ID STREQUAL Clang OR NOT CMAKE_CXX_COMPILER_VERSION MATCHES "^@LLVM@[.]")
    message(FATAL_ERROR
      "relvt needs Clang @LLVM@, and the compiler is ${CMAKE_CXX_COMPILER_ID} "
      "${CMAKE_CXX_COMPILER_VERSION}: configure with -DCMAKE_CXX_COMPILER=clang++-@LLVM@")
  endif()
  set(home "${CMAKE_CURRENT_FUNCTION_LIST_DIR}")
  get_filename_component(linker "${home}/../../@COMMANDS@/ld.relvt" ABSOLUTE)
  set(lto -flto)
  if(given_THIN)
    set(lto -flto=thin)
  endif()

  # C needs no marking, so it can keep any compiler.
  target_compile_options(${target} PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:${lto}>")
  foreach(option @PLUGIN_OPTIONS@)
    target_compile_options(${target} PRIVATE
      "$<$<COMPILE_LANGUAGE:CXX>:${option}${home}/librelvt.so>")
  endforeach()
  target_include_directories(${target} SYSTEM PRIVATE "${home}/include")

  # Whatever links a library of bitcode must use ld.relvt too.
  get_target_property(type ${target} TYPE)
  set(scope PRIVATE)
  if(type MATCHES "^(STATIC|OBJECT)_LIBRARY$")
    set(scope INTERFACE)
  endif()
  list(TRANSFORM given_OPTIONS PREPEND "LINKER:")
  target_link_options(${target} ${scope} ${lto} -fuse-ld=lld "--ld-path=${linker}" ${given_OPTIONS})
endfunction()
