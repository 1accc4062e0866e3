// Linked into the portable binary only.
#include <nss.h>

namespace {

// A static glibc would dlopen() the modules that /etc/nsswitch.conf names, which belong to another glibc version and
// may crash. Only `files` and `dns` are built in. readline's tilde expansion uses `passwd`.
[[gnu::constructor]] void restrict_nss_to_builtin_modules() {
  __nss_configure_lookup("hosts", "files dns");
  __nss_configure_lookup("services", "files");
  __nss_configure_lookup("passwd", "files");
}

}  // namespace
