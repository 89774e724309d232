#!/usr/bin/env bash
# build.sh ARCHIVE VERSION DIST [SYMBOL...]: packages cargo's static library as DIST/lib and DIST/include.
# Each SYMBOL is exported in addition to the header's functions.
# It needs GNU binutils and an ELF system.
set -euo pipefail
archive=$1 version=$2 lib=$3/lib include=$3/include
here=$(dirname "$0")
major=${version%%.*}
soname=librimeid.so.$major
# With nodelete, dlclose leaves the code in place for rimeid's threads, fork handlers and thread-local
# destructors. A plug-in that holds the static library needs the same.
system_libs="-Wl,-z,nodelete -lpthread -ldl -lm"
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
mkdir -p "$lib/pkgconfig" "$lib/cmake/rimeid" "$include"

# One object in which only the header's functions are global, so that its copy of Rust's standard library
# cannot clash with another's. Section groups go too, or the final link would share them by name.
sed -En 's/^[a-z].*[ *](rimeid_[a-z0-9_]+)\(.*/\1/p' "$here/../../include/rimeid.h" > "$work/public"
for symbol in "${@:4}"; do echo "$symbol"; done >> "$work/public"
sed 's/^/--require-defined=/' "$work/public" > "$work/roots"
ld -r --gc-sections --force-group-allocation --strip-debug -T "$here/prelink.ld" "@$work/roots" \
  "$archive" -o "$work/rimeid.o"
objcopy --keep-global-symbols="$work/public" "$work/rimeid.o"
strip --strip-unneeded "$work/rimeid.o"

rm -f "$lib"/librimeid.*
ar rcsD "$lib/librimeid.a" "$work/rimeid.o"
# shellcheck disable=SC2086
${CC:-cc} -shared -s -o "$lib/librimeid.so.$version" "$work/rimeid.o" \
  -Wl,-soname,"$soname",-z,defs,-z,relro,-z,now,-z,noexecstack,--as-needed $system_libs
ln -s "librimeid.so.$version" "$lib/$soname"
ln -s "$soname" "$lib/librimeid.so"

fill_template() {
  sed "s/@VERSION@/$version/; s/@MAJOR@/$major/; s/@SONAME@/$soname/; s/@SYSTEM_LIBS@/$system_libs/" \
    "$here/$2.in" > "$1/$2"
}
fill_template "$lib/pkgconfig" rimeid.pc
fill_template "$lib/cmake/rimeid" rimeid-config.cmake
fill_template "$lib/cmake/rimeid" rimeid-config-version.cmake
cp "$here"/../../include/rimeid.{h,hpp} "$include"
