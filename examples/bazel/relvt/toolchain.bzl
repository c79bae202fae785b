"""Clang with relvt. The plugin is an input of each action, so no cache outlives a change to it."""

load("@bazel_tools//tools/build_defs/cc:action_names.bzl", "ACTION_NAMES")
load("@bazel_tools//tools/cpp:cc_toolchain_config_lib.bzl", "feature", "flag_group", "flag_set", "tool_path", "with_feature_set")

_COMPILE = [ACTION_NAMES.c_compile, ACTION_NAMES.cpp_compile]
_LINK = [
    ACTION_NAMES.cpp_link_executable,
    ACTION_NAMES.cpp_link_dynamic_library,
    ACTION_NAMES.cpp_link_nodeps_dynamic_library,
]

def _flags(actions, flags, when = []):
    return flag_set(
        actions = actions,
        flag_groups = [flag_group(flags = flags)],
        with_features = [with_feature_set(features = when)],
    )

def _config(ctx):
    home = ctx.label.workspace_root
    plugin = home + "/librelvt.so"
    flag_sets = [
        _flags(_COMPILE, ["-flto", "-fplugin=" + plugin, "-fpass-plugin=" + plugin]),
        _flags(_COMPILE, ["-idirafter", home + "/include"]),
        _flags(_COMPILE + _LINK, ["-O2"], when = ["opt"]),
        _flags(_LINK, ["--driver-mode=g++", "-flto", "-fuse-ld=lld", "--ld-path=" + home + "/ld.relvt"]),
    ]
    return cc_common.create_cc_toolchain_config_info(
        ctx = ctx,
        toolchain_identifier = "relvt",
        host_system_name = "local",
        target_system_name = "local",
        target_cpu = "local",
        target_libc = "local",
        compiler = "clang",
        abi_version = "local",
        abi_libc_version = "local",
        tool_paths = [tool_path(name = name, path = path) for name, path in ctx.attr.tools.items()],
        cxx_builtin_include_directories = ctx.attr.include_directories,
        features = [
            feature(name = "opt"),
            feature(name = "supports_pic", enabled = True),
            feature(name = "relvt", enabled = True, flag_sets = flag_sets),
        ],
    )

_relvt_config = rule(
    implementation = _config,
    attrs = {"tools": attr.string_dict(), "include_directories": attr.string_list()},
    provides = [CcToolchainConfigInfo],
)

def relvt_toolchain(name, tools, include_directories):
    _relvt_config(name = "config", tools = tools, include_directories = include_directories)
    native.filegroup(name = "nothing")
    native.filegroup(name = "to_compile", srcs = ["librelvt.so"] + native.glob(["include/**"]))
    native.filegroup(name = "to_link", srcs = ["librelvt.so", "ld.relvt"])
    native.filegroup(name = "everything", srcs = [":to_compile", ":to_link"])
    native.cc_toolchain(
        name = "clang",
        toolchain_config = ":config",
        all_files = ":everything",
        compiler_files = ":to_compile",
        linker_files = ":to_link",
        dwp_files = ":nothing",
        objcopy_files = ":nothing",
        strip_files = ":nothing",
    )
    native.toolchain(
        name = name,
        toolchain = ":clang",
        toolchain_type = "@bazel_tools//tools/cpp:toolchain_type",
    )
