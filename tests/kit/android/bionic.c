// What the shipped libraries need of Android's C library, on top of glibc. install.py points their
// imports of each NAME at the bionic_NAME here.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// Android's three standard streams are the entries of this array. All go to stderr.
char __sF[3 * 152];

static FILE* Stream(FILE* file) {
  return (char*)file >= __sF && (char*)file < __sF + sizeof __sF ? stderr : file;
}

int bionic_vfprintf(FILE* file, const char* format, va_list arguments) {
  return vfprintf(Stream(file), format, arguments);
}

int bionic_fprintf(FILE* file, const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  const int written = bionic_vfprintf(file, format, arguments);
  va_end(arguments);
  return written;
}

int bionic_fputc(int character, FILE* file) { return fputc(character, Stream(file)); }

int bionic_fflush(FILE* file) { return fflush(Stream(file)); }

size_t bionic_fwrite(const void* data, size_t size, size_t count, FILE* file) {
  return fwrite(data, size, count, Stream(file));
}

long bionic_sysconf(int name) {
  enum { kPageSize = 0x27, kPageSizeAlias, kProcessors = 0x60, kProcessorsOnline };
  if (name == kPageSize || name == kPageSizeAlias) return sysconf(_SC_PAGESIZE);
  return name == kProcessors || name == kProcessorsOnline ? sysconf(_SC_NPROCESSORS_ONLN) : -1;
}

void* bionic_dlopen(const char* name, int flags) {
  return dlopen(name && !strcmp(name, "libOpenCL.so") ? getenv("OPENCL_LIBRARY") : name, flags);
}

// The delegate asks for a GPU, and gets whatever device the driver has.
static int (*get_devices)(void*, unsigned long, unsigned, void*, unsigned*);
static int GetAnyDevice(void* platform, unsigned long type, unsigned room, void* devices,
                        unsigned* count) {
  return get_devices(platform, 0xFFFFFFFF, room, devices, count);
}

// It picks kernels by vendor, and a processor's name would pass for its maker's GPU. Under the name
// of a phone's GPU it keeps tensors in textures.
static int (*get_device_info)(void*, unsigned, size_t, void*, size_t*);
static int GetPlainInfo(void* device, unsigned key, size_t room, void* value, size_t* size) {
  enum { kName = 0x102B, kVendor };
  const int status = get_device_info(device, key, room, value, size);
  if (value && (key == kName || key == kVendor)) strncpy(value, getenv("OPENCL_VENDOR"), room);
  return status;
}

// In cl_count.c.
void* Counted(void* library, const char* name, void* real);

void* bionic_dlsym(void* library, const char* name) {
  void* found = dlsym(library, name);
  if (!strcmp(name, "clGetDeviceIDs")) return get_devices = found, GetAnyDevice;
  if (!strcmp(name, "clGetDeviceInfo")) return get_device_info = found, GetPlainInfo;
  return Counted(library, name, found);
}

int* __errno(void) { return &errno; }
char* __gnu_strerror_r(int code, char* text, size_t size) { return strerror_r(code, text, size); }
size_t __strlen_chk(const char* text, size_t size) { return strlen(text); }
int __system_property_get(const char* name, char* value) { return *value = 0; }
void android_set_abort_message(const char* message) { fprintf(stderr, "%s\n", message); }

// What the runtime logs it also prints.
int __android_log_vprint(int priority, const char* tag, const char* format, va_list arguments) {
  return 0;
}
