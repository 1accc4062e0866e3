# Links loopcat as a static, position-independent executable, which needs no file at run time.
target_link_options(loopcat PRIVATE -static-pie)
# The linker warns that NSS functions such as getaddrinfo() need shared libraries. This file makes sure that they do not.
target_sources(loopcat PRIVATE cli/static_nss.cpp)

# libstdc++ refers to these through weak symbols, which do not pull a member out of libc.a and would stay null.
foreach(function IN ITEMS create join detach once cond_broadcast cond_signal cond_wait cond_timedwait cond_destroy
    key_create key_delete getspecific setspecific mutex_lock mutex_unlock)
  target_link_options(loopcat PRIVATE LINKER:--undefined=pthread_${function})
endforeach()
