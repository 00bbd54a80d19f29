// A Vulkan driver for gpu_cost.py. It passes calls on to $VK_COUNT_DRIVER, and counts some.
// Kernels do not run, and every timed span lasts the same time.
#include <dlfcn.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

typedef void* (*Lookup)(void*, const char*);

// In the order of GpuCost's fields.
enum { kDispatches, kShaders, kBytes, kCounters };
uint64_t counters[kCounters];

static struct {
  void* handle;
  uint64_t size;
} held[1 << 18];
static uint32_t used;

static Lookup device_lookup;
static void (*update_buffer)(void*, void*, uint64_t, uint64_t, void*);
static void (*image_needs)(void*, void*, uint64_t*);
static int (*create_shader)(void*, void*, void*, void**);
static int (*create_buffer)(void*, uint64_t*, void*, void**);
static int (*create_image)(void*, void*, void*, void**);
static void (*destroy_buffer)(void*, void*, void*);
static void (*destroy_image)(void*, void*, void*);

static void Add(int counter, uint64_t n) {
  __atomic_add_fetch(&counters[counter], n, __ATOMIC_RELAXED);
}

static void Hold(void* handle, uint64_t size) {
  const uint32_t at = __atomic_fetch_add(&used, 1, __ATOMIC_RELAXED);
  if (at >= sizeof held / sizeof *held) abort();
  held[at].handle = handle;
  held[at].size = size;
  Add(kBytes, size);
}

static void Drop(void* handle) {
  for (uint32_t at = used; handle && at--;) {
    if (held[at].handle != handle) continue;
    held[at].handle = NULL;
    Add(kBytes, -held[at].size);
    return;
  }
}

static void Dispatch(void* commands, uint32_t x, uint32_t y, uint32_t z) { Add(kDispatches, 1); }

// The accelerator reports a kernel's bytes only as a rate, so its time must not be 0.
static void CopyTimes(void* commands, void* pool, uint32_t first, uint32_t count, void* to,
                      uint64_t offset, uint64_t stride, uint32_t flags) {
  for (uint64_t i = 0; i < count; i++) {
    uint64_t time = (first + i + 1) << 20;
    update_buffer(commands, to, offset + i * stride, sizeof time, &time);
  }
}

static int CreateShader(void* device, void* info, void* allocator, void** shader) {
  Add(kShaders, 1);
  return create_shader(device, info, allocator, shader);
}

// Staging buffers do not count.
static int CreateBuffer(void* device, uint64_t* info, void* allocator, void** buffer) {
  enum { kSizeWord = 3, kUsageWord, kUniformOrStorage = 0x30 };
  const int status = create_buffer(device, info, allocator, buffer);
  if (!status && (info[kUsageWord] & kUniformOrStorage)) Hold(*buffer, info[kSizeWord]);
  return status;
}

static int CreateImage(void* device, void* info, void* allocator, void** image) {
  const int status = create_image(device, info, allocator, image);
  if (status) return status;
  uint64_t needs[3];  // VkMemoryRequirements, which starts with the size.
  image_needs(device, *image, needs);
  Hold(*image, needs[0]);
  return status;
}

static void DestroyBuffer(void* device, void* buffer, void* allocator) {
  Drop(buffer);
  destroy_buffer(device, buffer, allocator);
}

static void DestroyImage(void* device, void* image, void* allocator) {
  Drop(image);
  destroy_image(device, image, allocator);
}

static void* DeviceLookup(void* device, const char* name) {
  void* real = device_lookup(device, name);
  if (!real) return NULL;
  update_buffer = device_lookup(device, "vkCmdUpdateBuffer");
  image_needs = device_lookup(device, "vkGetImageMemoryRequirements");
  if (!strcmp(name, "vkGetDeviceProcAddr")) return DeviceLookup;
  if (!strcmp(name, "vkCmdDispatch")) return Dispatch;
  if (!strcmp(name, "vkCmdCopyQueryPoolResults")) return CopyTimes;
  if (!strcmp(name, "vkCreateShaderModule")) return create_shader = real, CreateShader;
  if (!strcmp(name, "vkCreateBuffer")) return create_buffer = real, CreateBuffer;
  if (!strcmp(name, "vkCreateImage")) return create_image = real, CreateImage;
  if (!strcmp(name, "vkDestroyBuffer")) return destroy_buffer = real, DestroyBuffer;
  if (!strcmp(name, "vkDestroyImage")) return destroy_image = real, DestroyImage;
  return real;
}

static void* Real(const char* name) {
  return dlsym(dlopen(getenv("VK_COUNT_DRIVER"), RTLD_NOW), name);
}

void* vk_icdGetInstanceProcAddr(void* instance, const char* name) {
  void* real = ((Lookup)Real(__func__))(instance, name);
  if (real && !strcmp(name, "vkGetDeviceProcAddr")) return device_lookup = real, DeviceLookup;
  return real;
}

// From version 7 on, the loader may get the driver's entry points past this file.
int vk_icdNegotiateLoaderICDInterfaceVersion(uint32_t* version) {
  if (*version > 6) *version = 6;
  return ((int (*)(uint32_t*))Real(__func__))(version);
}
