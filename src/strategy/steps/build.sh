# Builds the image localhost/built. Every input is a variable, or an argument NAME=VALUE; none is script text.
set -eu
buildah() { command buildah --storage-driver=vfs --root=/nbv/storage --runroot=/nbv/run "$@"; }
context=$NBV_SOURCES/${NBV_CONTEXT:-.}
base=${NBV_BASE_IMAGE:-}

if [ -n "${NBV_DOCKERFILE_TEXT:-}" ]; then
    dockerfile=/nbv/Dockerfile
    printf '%s\n' "$NBV_DOCKERFILE_TEXT" >"$dockerfile"
else
    dockerfile=${NBV_DOCKERFILE:+$context/$NBV_DOCKERFILE}
fi
if [ -n "$dockerfile" ]; then
    for assignment; do shift; set -- "$@" --build-arg="$assignment"; done
    buildah bud --isolation=chroot --tls-verify="$NBV_TLS_VERIFY" ${base:+--from="$base"} "$@" \
        --file="$dockerfile" --tag=localhost/built "$context"
    base=localhost/built
    set --
fi
if [ -z "${NBV_DESTINATION:-}" ]; then exit; fi

# NBV_WRITABLE stands in for an emptyDir, which any user may write to.
container=$(buildah from --tls-verify="$NBV_TLS_VERIFY" -- "$base")
for assignment; do buildah config --env="$assignment" -- "$container"; done
mkdir -p "/nbv/stage$NBV_DESTINATION"
cp -a "$context/." "/nbv/stage$NBV_DESTINATION"
chmod -R a+rwX "/nbv/stage$NBV_WRITABLE"
parent=$(dirname "$NBV_WRITABLE")
buildah copy --quiet -- "$container" "/nbv/stage$parent" "$parent"

if [ -z "$dockerfile" ] && [ -f "$context/requirements.txt" ]; then
    buildah run --isolation=chroot --user=0 -- "$container" sh -ec '
        cd "$1"
        export PIP_BREAK_SYSTEM_PACKAGES=1 PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1 PIP_ROOT_USER_ACTION=ignore
        for pip in "python -m pip" "python3 -m pip" pip pip3; do
            if $pip --version >/dev/null 2>&1; then exec $pip install -r requirements.txt; fi
        done
        echo "error: the base image has no pip to install requirements.txt with" >&2
        exit 1' sh "$NBV_DESTINATION"
fi
# A Dockerfile on a base image without history leaves a partial one, which a commit would refuse.
buildah commit --quiet --rm ${dockerfile:+--omit-history} -- "$container" localhost/built
