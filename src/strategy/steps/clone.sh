# Checks out NBV_GIT_REF of NBV_GIT_URL into NBV_SOURCES. Every input is a variable, never script text.
set -eu
export GIT_TERMINAL_PROMPT=0
if [ -n "${NBV_SHARED:-}" ]; then umask 0; fi

# Prints the path of the first of these keys that the mounted Secret has.
key() {
    for name in "$@"; do
        if [ -n "$name" ] && [ -f "/nbv-git-secret/$name" ]; then echo "/nbv-git-secret/$name"; return; fi
    done
}

ssh_key=$(key "${NBV_SSH_ENTRY:-}" ssh-privatekey ssh id_ed25519 id_rsa)
if [ -n "$ssh_key" ]; then
    # ssh refuses a key that others can read, or that lacks its last newline.
    (umask 077; { cat "$ssh_key"; echo; } >/dev/shm/nbv-key)
    trap 'rm -f /dev/shm/nbv-key' EXIT
    hosts=$(key known_hosts)
    if [ -n "$hosts" ]; then checking=yes; else checking=accept-new hosts=/dev/shm/nbv-hosts; fi
    export GIT_SSH_COMMAND="ssh -i /dev/shm/nbv-key -o BatchMode=yes -o StrictHostKeyChecking=$checking -o UserKnownHostsFile=$hosts"
fi

set -- -c 'safe.directory=*' -c init.defaultBranch=main -c advice.detachedHead=false
password=$(key "${NBV_HTTP_ENTRY:-}" password token)
username=$(key "${NBV_USERNAME_ENTRY:-}" username)
if [ -n "$password" ]; then
    if [ -n "$username" ]; then NBV_USERNAME=$(cat "$username"); fi
    export NBV_USERNAME="${NBV_USERNAME:-x-access-token}" NBV_PASSWORD_FILE="$password"
    # Only this server gets the password, whatever hosts the submodules name.
    server=${NBV_GIT_URL%"/${NBV_GIT_URL#*://*/}"}
    helper='!f() { printf "username=%s\npassword=%s\n" "$NBV_USERNAME" "$(cat "$NBV_PASSWORD_FILE")"; }; f'
    set -- "$@" -c "credential.$server.helper=$helper"
elif [ -n "$(key .git-credentials)" ]; then
    set -- "$@" -c 'credential.helper=store --file /nbv-git-secret/.git-credentials'
fi

git "$@" init -q -- "$NBV_SOURCES"
cd "$NBV_SOURCES"
git "$@" config remote.origin.url "$NBV_GIT_URL"
if git "$@" fetch -q --depth 1 -- origin "${NBV_GIT_REF:-HEAD}"; then
    commit=FETCH_HEAD
else
    # A short commit id, or one that the server does not hand out by name, needs the whole history.
    case ${NBV_GIT_REF:-HEAD} in *[!0-9a-f]*) exit 128 ;; esac
    git "$@" fetch -q --tags origin '+refs/heads/*:refs/remotes/origin/*'
    commit=$(git "$@" rev-parse -q --verify "$NBV_GIT_REF^{commit}") ||
        { echo "fatal: couldn't find remote ref $NBV_GIT_REF" >&2; exit 128; }
fi
git "$@" checkout -q --detach "$commit"
if [ -n "${NBV_SUBMODULES:-}" ] && [ -f .gitmodules ]; then git "$@" submodule update --init --recursive; fi

commit=$(git "$@" rev-parse HEAD)
echo "checked out $commit"
if [ -n "${NBV_COMMIT_FILE:-}" ]; then printf %s "$commit" >"$NBV_COMMIT_FILE"; fi
