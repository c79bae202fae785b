# relvt_enable(<target> [THIN] [DEBUG] [PRODUCT <contract>] [OPTIONS <link option>...])
#
# Compiles a target with relvt and LTO, and links it with ld.relvt. Call it for each static library
# that goes into the target too. OPTIONS are those of ld.relvt, such as --relvt-private=*.
#
# The configuration Debug is left alone, since LTO would slow each edit. DEBUG includes it for one
# target, and the variable RELVT_DEBUG for all.
#
# PRODUCT makes an executable, a shared library or a plugin a module of a product: it is linked with
# that contract, and again whenever the contract changes. A missing contract is made blank, which
# stands for none. A static library has no link, so PRODUCT does nothing to it.
#
# relvt_add_contract(<name> <contract> [KEEP <glob>...] [TRUST <glob>...] [OUTSIDE <path>...])
#
# Adds the build target <name>, which links the modules of that product and writes its contract.
# KEEP and TRUST are as for 'relvt product'. OUTSIDE names the stock binaries that run with the
# modules, or directories of them. All relative paths start in the current source directory.

set(relvt_VERSION @VERSION@)

# CMake may have found the llvm-ar of an earlier LLVM, which refuses this compiler's bitcode.
function(_relvt_update_archiver)
  foreach(tool AR RANLIB)
    execute_process(COMMAND "${CMAKE_${tool}}" --version OUTPUT_VARIABLE banner ERROR_QUIET)
    string(REGEX MATCH "^[0-9]+" wanted "${CMAKE_CXX_COMPILER_VERSION}")
    if(banner MATCHES "LLVM version ([0-9]+)" AND CMAKE_MATCH_1 LESS wanted)
      # GNU's archiver stores what it cannot read, and lld needs no index.
      string(TOLOWER ${tool} name)
      find_program(RELVT_${tool} NAMES llvm-${name}-${wanted} ${name} REQUIRED)
      set(CMAKE_${tool} "${RELVT_${tool}}" CACHE FILEPATH "" FORCE)
      set(CMAKE_${tool} "${RELVT_${tool}}" PARENT_SCOPE)
    endif()
  endforeach()
endfunction()
_relvt_update_archiver()

function(relvt_enable target)
  cmake_parse_arguments(PARSE_ARGV 1 given "THIN;DEBUG" PRODUCT OPTIONS)
  if(given_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "relvt_enable: unknown arguments: ${given_UNPARSED_ARGUMENTS}")
  endif()
  if("${given_KEYWORDS_MISSING_VALUES}" MATCHES PRODUCT)
    message(FATAL_ERROR "relvt_enable: PRODUCT needs the path of a contract")
  endif()
  if(NOT CMAKE_CXX_COMPILER_ID STREQUAL Clang OR NOT CMAKE_CXX_COMPILER_VERSION MATCHES "^(@LLVM_PATTERN@)[.]")
    message(FATAL_ERROR
      "relvt needs Clang @LLVM@, and the compiler is ${CMAKE_CXX_COMPILER_ID} "
      "${CMAKE_CXX_COMPILER_VERSION}: set CMAKE_CXX_COMPILER to it")
  endif()
  set(home "${CMAKE_CURRENT_FUNCTION_LIST_DIR}")
  get_filename_component(linker "${home}/../../@COMMANDS@/ld.relvt" ABSOLUTE)
  set(lto -flto)
  if(given_THIN)
    set(lto -flto=thin)
  endif()

  # Resilient and mapped classes change what the program can do, so no build may lack them.
  set(active "$<NOT:$<CONFIG:Debug>>")
  if(given_DEBUG OR RELVT_DEBUG OR "${given_OPTIONS}" MATCHES "--relvt-(mapped|resilient)=")
    set(active 1)
  endif()

  # C needs no marking, so it can keep any compiler.
  set(flags -fpass-plugin=)
  if(CMAKE_CXX_COMPILER_VERSION VERSION_LESS 22)
    list(APPEND flags -fplugin=)
  endif()
  list(TRANSFORM flags APPEND "${home}/librelvt.so")
  foreach(flag ${lto} ${flags} @CACHE_SALT@)
    target_compile_options(${target} PRIVATE "$<$<AND:${active},$<COMPILE_LANGUAGE:CXX>>:${flag}>")
  endforeach()
  target_include_directories(${target} SYSTEM PRIVATE "${home}/include")

  # Whatever links a library of bitcode must use ld.relvt too.
  get_target_property(type ${target} TYPE)
  set(scope PRIVATE)
  if(type MATCHES "^(STATIC|OBJECT)_LIBRARY$")
    set(scope INTERFACE)
  endif()
  list(TRANSFORM given_OPTIONS PREPEND "LINKER:")
  foreach(flag ${lto} -fuse-ld=lld "--ld-path=${linker}" ${given_OPTIONS})
    _relvt_link_option(${target} ${scope} "${active}" "${flag}")
  endforeach()

  if(DEFINED given_PRODUCT AND scope STREQUAL PRIVATE)
    _relvt_find_product("${given_PRODUCT}" contract modules)
    # Unlike LINKER:, this leaves a comma in the path alone.
    _relvt_link_option(${target} PRIVATE "${active}" "SHELL:-Xlinker \"--relvt-product=${contract}\"")
    set_property(TARGET ${target} APPEND PROPERTY LINK_DEPENDS "${contract}")
    set_property(TARGET ${modules} APPEND PROPERTY RELVT_FILES "$<TARGET_FILE:${target}>")
    add_dependencies(${modules} ${target})
  endif()
endfunction()

function(_relvt_link_option target scope condition option)
  string(REPLACE ">" "$<ANGLE-R>" option "${option}")
  target_link_options(${target} ${scope} "$<${condition}:${option}>")
endfunction()

function(relvt_add_contract name path)
  cmake_parse_arguments(PARSE_ARGV 2 given "" "" "KEEP;TRUST;OUTSIDE")
  if(given_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "relvt_add_contract: unknown arguments: ${given_UNPARSED_ARGUMENTS}")
  endif()
  _relvt_find_product("${path}" contract modules)
  list(TRANSFORM given_KEEP PREPEND --keep=)
  list(TRANSFORM given_TRUST PREPEND --trust=)
  set(arguments ${given_KEEP} ${given_TRUST} ${given_OUTSIDE})

  # The target must not depend on the modules, whose links fail if the contract no longer fits. A
  # command that named their files would, so a script names them.
  set(script "${CMAKE_CURRENT_BINARY_DIR}/${name}-$<CONFIG>.cmake")
  file(GENERATE OUTPUT "${script}" CONTENT "\
cmake_minimum_required(VERSION 3.18)
set(build [==[${CMAKE_BINARY_DIR}]==])
set(config [==[$<CONFIG>]==])
set(modules ${modules})
set(contract [==[${contract}]==])
set(files [==[$<GENEX_EVAL:$<TARGET_PROPERTY:${modules},RELVT_FILES>>]==])
set(arguments [==[${arguments}]==])
include([==[${CMAKE_CURRENT_FUNCTION_LIST_FILE}]==])
_relvt_write_contract()
")
  add_custom_target(${name} COMMAND "${CMAKE_COMMAND}" -P "${script}"
    WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}" USES_TERMINAL VERBATIM)
endfunction()

# Gives the absolute path of a contract, and the target that builds all of its modules.
function(_relvt_find_product path contract_variable modules_variable)
  get_filename_component(contract "${path}" ABSOLUTE)
  file(RELATIVE_PATH relative "${CMAKE_BINARY_DIR}" "${contract}")
  string(MD5 digest "${relative}")
  set(modules relvt-modules-${digest})
  if(NOT TARGET ${modules})
    add_custom_target(${modules})
    if(NOT EXISTS "${contract}")
      file(WRITE "${contract}" "")
    endif()
    # If the file is deleted, the build configures again, and so comes back here.
    file(GLOB unused CONFIGURE_DEPENDS "${contract}")
  endif()
  set(${contract_variable} "${contract}" PARENT_SCOPE)
  set(${modules_variable} ${modules} PARENT_SCOPE)
endfunction()

# Runs at build time, with the variables that relvt_add_contract's script sets.
function(_relvt_write_contract)
  if(NOT files)
    message(FATAL_ERROR "no target has relvt_enable(... PRODUCT ${contract})")
  endif()
  get_filename_component(relvt "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/../../@COMMANDS@/relvt" ABSOLUTE)
  set(link "${CMAKE_COMMAND}" --build "${build}" --target ${modules})
  if(config)
    list(APPEND link --config "${config}")
  endif()
  # An outer Make does not pass its job server down this far.
  unset(ENV{MAKEFLAGS})

  # Modules that follow the old contract serve to write the next, which saves linking them all.
  execute_process(COMMAND ${link} RESULT_VARIABLE failed)
  file(SIZE "${contract}" bytes)
  set(saved "")
  if(failed AND bytes GREATER 0)
    message(STATUS "The build failed with ${contract}: trying without it")
    set(saved "${build}/${modules}.saved")
    configure_file("${contract}" "${saved}" COPYONLY)
    file(WRITE "${contract}" "")
    execute_process(COMMAND ${link} RESULT_VARIABLE failed)
  endif()
  if(NOT failed)
    execute_process(COMMAND "${relvt}" product ${files} ${arguments} -o "${contract}"
      RESULT_VARIABLE failed)
  endif()
  if(failed)
    if(saved)
      configure_file("${saved}" "${contract}" COPYONLY)
    endif()
    message(FATAL_ERROR "${contract} was not written, and is as it was")
  endif()
endfunction()
