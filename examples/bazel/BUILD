# bazel build //:app

cc_library(
    name = "shapes",
    srcs = ["shapes.cpp"],
    hdrs = ["shape.h"],
)

cc_binary(
    name = "app",
    srcs = ["main.cpp"],
    deps = [":shapes"],
)
