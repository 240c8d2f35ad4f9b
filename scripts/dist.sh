#!/usr/bin/env bash
# dist.sh PROGRAM FOLDER: packs the program with the plugin, completions and manuals, laid out like ~/.local.

. scripts/lib/prelude.sh
. scripts/lib/tools.sh
. scripts/lib/archive.sh

need nvim

program=$1 folder=$2 name=$(archive_name)
stage=$(mktemp -d)
trap 'rm -r "$stage"' EXIT
top=$stage/$name
share=$top/share
plugin=$share/nvim/site/pack/vantage/start/vantage

umask 022
mkdir -p "$folder" "$top/bin" "$plugin/target/release" \
  "$share"/{doc/vantage,bash-completion/completions,zsh/site-functions,fish/vendor_completions.d}
cp "$program" "$top/bin/vantage"
cp -R README.md CHANGELOG.md LICENSE docs "$share/doc/vantage"
cp -R lua plugin doc "$plugin"
# This link makes the plugin use the program that came with it, whatever is on PATH.
ln -s ../../../../../../../../../bin/vantage "$plugin/target/release/vantage"

"$program" manual "$share/man/man1"
"$program" completions bash >"$share/bash-completion/completions/vantage"
"$program" completions zsh >"$share/zsh/site-functions/_vantage"
"$program" completions fish >"$share/fish/vendor_completions.d/vantage.fish"
# Index the help here, because no plugin manager will.
(cd "$plugin" && nvim --clean --headless -c 'helptags doc' -c quit)

# Root owns the files in the archive. Otherwise, unpacking as root would give them to the builder's user id.
options=(--owner=0 --group=0)
[[ $(uname) != Darwin ]] || options=(--uid 0 --gid 0 --no-mac-metadata --no-xattrs)
# Pack only files. An entry for a folder would reset the mode of the user's folder, or replace a link to a folder.
(cd "$stage" && find "$name" ! -type d | sort | tar "${options[@]}" --numeric-owner -cf - -T -) |
  gzip >"$folder/$name.tar.gz"
(cd "$folder" && checksum "$name.tar.gz" >"$name.tar.gz.sha256")
echo "$folder/$name.tar.gz"
