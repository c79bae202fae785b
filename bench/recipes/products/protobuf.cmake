# protobuf asks for C++11, and this test uses std::max in a constant, which needs C++14.
set_source_files_properties(src/google/protobuf/extension_set_unittest.cc
  PROPERTIES COMPILE_OPTIONS -std=c++14)
