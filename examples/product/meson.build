# CXX='relvt c++' meson setup out
# ninja -C out contract    # at first, and whenever a link asks for it
# ninja -C out
project('app', 'cpp')

# A blank contract stands for none, so it fits any code.
contract = meson.project_source_root() / 'app.relvt'
run_command('touch', '-a', contract, check: true)
product = {'link_args': '-Wl,--relvt-product=' + contract, 'link_depends': contract}

shapes = shared_library('shapes', 'shapes.cpp', kwargs: product)
plugin = shared_module('plugin', 'plugin.cpp', link_with: shapes, kwargs: product)
app = executable('app', 'app.cpp', link_with: shapes, dependencies: dependency('dl'), kwargs: product)

# Paths, unlike targets, are not built first, when the old contract may no longer fit.
run_target('contract', command: [
  'sh', '-ec', ': > "$0"; ninja -C "$MESON_BUILD_ROOT"; relvt product "$@" -o "$0"',
  contract, shapes.full_path(), plugin.full_path(), app.full_path(),
])
