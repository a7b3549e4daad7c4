#!/bin/sh
# Stands before each of rustup's programs. The toolchains that came with the sandbox are read-only,
# so each is linked into the home folder file by file, where rustup can add to it.

# Takes the read-only toolchain, its place in the home folder, and a new folder to make it in.
link() {
  for part in bin etc lib libexec; do
    [ -d "$1/$part" ] && cp -Rs "$1/$part" "$3"
  done
  chmod -R u+w "$3"
  # rustup writes to these. The documentation is left out.
  for record in "$1"/lib/rustlib/*; do
    own=$3/lib/rustlib/${record##*/}
    [ -f "$record" ] && rm "$own" && sed '/^[a-z]*:share\//d' "$record" >"$own"
  done
  # A compiler looks for targets beside its real self, and cargo-clippy for its driver.
  for compiler in rustc rustdoc clippy-driver; do
    rm "$3/bin/$compiler" 2>/dev/null || continue
    cat >"$3/bin/$compiler" <<EOF
#!/bin/sh
case "\$*" in *--sysroot*) ;; *) set -- "\$@" --sysroot '$2' ;; esac
exec '$1/bin/$compiler' "\$@"
EOF
    chmod +x "$3/bin/$compiler"
  done
  rm "$3/bin/cargo-clippy" 2>/dev/null && cp "$1/bin/cargo-clippy" "$3/bin"
}

for theirs in "$CHOIR_RUSTUP"/toolchains/*; do
  ours=$RUSTUP_HOME/toolchains/${theirs##*/}
  # One that rustup has installed or updated is the person's own.
  [ -e "$ours" ] && [ ! -L "$ours/bin/cargo" ] && continue
  # The driver's name changes with its version.
  for driver in "$theirs"/lib/librustc_driver*; do
    [ ! -e "$driver" ] || [ -e "$ours/lib/${driver##*/}" ] && continue
    mkdir -p "$RUSTUP_HOME/toolchains" "$RUSTUP_HOME/tmp"
    new=$(mktemp -d "$RUSTUP_HOME/tmp/link.XXXXXX") || exit
    link "$theirs" "$ours" "$new"
    [ -e "$RUSTUP_HOME/settings.toml" ] || cat "$CHOIR_RUSTUP/settings.toml" >"$RUSTUP_HOME/settings.toml"
    [ -e "$ours/lib/${driver##*/}" ] || { rm -rf "$ours" && mv -T "$new" "$ours" 2>/dev/null; }
    rm -rf "$new"
  done
done
name=${0##*/}
IFS=:
for folder in $PATH; do
  [ "$folder" != "${0%/*}" ] && [ -x "$folder/$name" ] && exec "$folder/$name" "$@"
done
echo "$name: command not found" >&2
exit 127
