/* SPDX-License-Identifier: MIT */
/* How the commands reach a function: by its node in /dev, and through sysfs. */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "sdxictl.h"

FILE *open_attribute(const char *function, const char *attribute)
{
    char path[PATH_MAX];
    FILE *file;

    snprintf(path, sizeof(path), CLASS_DIR "/%s/%s", function, attribute);
    file = fopen(path, "re");
    if (!file)
        warn("%s", path);
    return file;
}

bool close_attribute(FILE *file, const char *function, const char *attribute)
{
    bool ok = !ferror(file);

    if (!ok)
        warn("%s: cannot read %s", function, attribute);
    fclose(file);
    return ok;
}

int write_attribute(const char *function, const char *attribute,
                    const char *text)
{
    char path[PATH_MAX];
    int fd, error;

    snprintf(path, sizeof(path), CLASS_DIR "/%s/%s", function, attribute);
    fd = open(path, O_WRONLY | O_CLOEXEC);
    if (fd < 0)
        return errno;
    error = write(fd, text, strlen(text)) < 0 ? errno : 0;
    close(fd);
    return error;
}

int open_device(const char *function)
{
    char path[PATH_MAX];

    snprintf(path, sizeof(path), "/dev/%s", function);
    return open(path, O_RDONLY | O_CLOEXEC);
}

int request(const char *function, unsigned long number, void *args)
{
    int fd = open_device(function), error;

    if (fd < 0)
        return errno;
    error = ioctl(fd, number, args) ? errno : 0;
    close(fd);
    return error;
}

bool complain(const char *function, int error)
{
    warnx("/dev/%s: %s%s", function, strerror(error),
          error == EPERM ? "; it takes CAP_SYS_ADMIN" : "");
    return false;
}
