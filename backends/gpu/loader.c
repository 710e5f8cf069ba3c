// Opens vendors' libraries at run time.

#include "gpu/loader.h"

#include <dlfcn.h>
#include <pthread.h>
#include <string.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

bool shared_object_find(const SharedObject *object, const char *name, void *pointer) {
    void *address = dlsym(object->handle, name);
    memcpy(pointer, &address, sizeof address);
    return address;
}

static tenon_status open_first(SharedObject *object, const char *const *sonames,
                               tenon_error *error) {
    char names[160] = "";
    char cause[400] = "";
    for (const char *const *soname = sonames; *soname; soname++) {
        object->soname = *soname;
        if ((object->handle = dlopen(*soname, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE)))
            return TENON_OK;
        // Of the causes, one that is about something else than a missing soname says most.
        const char *message = dlerror();
        if (!*cause || strncmp(message, *soname, strlen(*soname)) != 0)
            snprintf(cause, sizeof cause, "%s", message);
        snprintf(names + strlen(names), sizeof names - strlen(names), "%s%s",
                 soname == sonames ? "" : " or ", *soname);
    }
    return plugin_fail(error, TENON_DEVICE_FAILED, "cannot load %s (%s)", names, cause);
}

static tenon_status load(SharedObject *object, const char *const *sonames, tenon_error *error) {
    TRY(open_first(object, sonames, error));
    for (const Symbol *symbol = object->symbols; symbol->name; symbol++) {
        if (!shared_object_find(object, symbol->name, symbol->pointer)) {
            object->handle = NULL;
            return plugin_fail(error, TENON_DEVICE_FAILED, "%s lacks %s, and may be too old",
                               object->soname, symbol->name);
        }
    }
    return TENON_OK;
}

tenon_status shared_object_load(SharedObject *object, const char *const *sonames,
                                tenon_error *error) {
    pthread_mutex_lock(&lock);
    tenon_status status = object->handle ? TENON_OK : load(object, sonames, error);
    pthread_mutex_unlock(&lock);
    return status;
}
