/* SPDX-License-Identifier: MIT */
/*
 * A grant's thread outlives its client, so it must survive a dlclose() too.
 * Usage: dlopen LIBRARY
 */
#include <dlfcn.h>
#include <err.h>

#include <sdxi/client.h>

#define CALL(name) ((__typeof__(name) *)dlsym(library, #name))

int main(int argc, char **argv)
{
    struct sdxi_client *client;
    int grant = -1;

    for (int round = 0; round < 2; round++) {
        void *library = dlopen(argv[1], RTLD_NOW);

        if (!library)
            errx(1, "%s", dlerror());
        if (CALL(sdxi_client_open)(&client, NULL, 0, SDXI_CLIENT_SOFTWARE))
            errx(1, "%s", CALL(sdxi_client_reason)(NULL));
        if (round == 0)
            grant = CALL(sdxi_client_grant)(client);
        if (CALL(sdxi_client_attach)(client, grant) < 0 ||
            CALL(sdxi_client_close)(client) || dlclose(library))
            errx(1, "round %d failed", round);
        if (!dlopen(argv[1], RTLD_NOW | RTLD_NOLOAD))
            errx(1, "the library was unloaded under its thread");
    }
    return 0;
}
