# Builds the image localhost/built. Every input is a variable, or an option for buildah; none is script text.
set -eu
buildah() { command buildah --storage-driver=vfs --root=/nbv/storage --runroot=/nbv/run "$@"; }
context=$NBV_SOURCES/${NBV_CONTEXT:-.}
base=${NBV_BASE_IMAGE:-}

if [ -n "${NBV_SEARCH_REGISTRIES:-}" ]; then
    mkdir -p "$HOME/.config/containers/registries.conf.d"
    printf 'unqualified-search-registries = %s\nshort-name-mode = "permissive"\n' "$NBV_SEARCH_REGISTRIES" \
        >"$HOME/.config/containers/registries.conf.d/nbv.conf"
fi
# Like a kubelet, try each pull secret. If none will do, the pull below says why.
if [ -n "$base" ] && [ -d /nbv-config/1 ]; then
    for folder in /nbv-config/*; do
        export XDG_CONFIG_HOME="$folder"
        if buildah pull --quiet --tls-verify="$NBV_TLS_VERIFY" -- "$base" >/dev/null 2>&1; then break; fi
    done
fi

if [ -n "${NBV_DOCKERFILE_TEXT:-}" ]; then
    dockerfile=/nbv/Dockerfile
    printf '%s\n' "$NBV_DOCKERFILE_TEXT" >"$dockerfile"
else
    dockerfile=${NBV_DOCKERFILE:+$context/$NBV_DOCKERFILE}
fi
if [ -n "$dockerfile" ]; then
    last=${NBV_LAST_STAGE:+$base}
    if [ -n "$last${NBV_ENV_INSTRUCTION:-}" ]; then
        edit_dockerfile "$last" "${NBV_ENV_INSTRUCTION:-}" <"$dockerfile" >/nbv/Dockerfile.edited
        dockerfile=/nbv/Dockerfile.edited
    fi
    if [ -n "$last" ]; then base=; fi
    buildah bud --isolation=chroot --tls-verify="$NBV_TLS_VERIFY" ${base:+--from="$base"} "$@" \
        --file="$dockerfile" --tag=localhost/built "$context"
    base=localhost/built
    set --
fi
if [ -z "${NBV_DESTINATION:-}" ]; then exit; fi

# NBV_WRITABLE stands in for an emptyDir, which any user may write to.
container=$(buildah from --tls-verify="$NBV_TLS_VERIFY" -- "$base")
for option; do buildah config "$option" -- "$container"; done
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
