# shellcheck shell=sh
# The name of a release archive, which dist.sh makes and provide.sh looks for.

package_version() {
  sed -n 's/^version = "\(.*\)".*/\1/p' Cargo.toml
}

# Succeeds if this folder is a git checkout, and its tracked files are those of its commit.
is_pristine() {
  [ -e .git ] && changes=$(GIT_OPTIONAL_LOCKS=0 git status --porcelain --untracked-files=no) && [ -z "$changes" ]
}

# The commit is in the name, so that an archive is never taken for another checkout of the same version.
archive_name() {
  commit=modified
  ! is_pristine || commit=$(git rev-parse HEAD | cut -c 1-12)
  echo "vantage-$(package_version)-$commit-$(uname -sm | tr 'A-Z ' 'a-z-')"
}

# Prints a file's line for a list of checksums.
checksum() {
  case $(uname) in
    Darwin) shasum -a 256 "$1" ;;
    *) sha256sum "$1" ;;
  esac
}
