/* Linked into the static binary. glibc would otherwise load the modules that the machine's nsswitch.conf names, which
 * were built for another glibc and can crash it. These two sources are built in. */
#include <nss.h>

__attribute__((constructor)) static void use_built_in_sources(void) {
    __nss_configure_lookup("hosts", "files dns");
    __nss_configure_lookup("passwd", "files");
}
