/* Hands a Vulkan device and queue of the caller's to Kiln. Needs no Vulkan header. */
#ifndef KILN_VULKAN_H
#define KILN_VULKAN_H

#include <stdint.h>

#include <kiln/detail/hide_macros.h>

/* What kiln_queue_adopt takes on any Vulkan device. Its instance must be of Vulkan 1.2 or later. Kiln submits
 * to the queue only inside its own calls; keep those apart from other submissions to it, as Vulkan demands.
 */
typedef struct kiln_vulkan_queue {
  void *physical_device; /* VkPhysicalDevice */
  void *device;          /* VkDevice */
  void *queue;           /* VkQueue */
  uint32_t queue_family;
  /* The device's VkDeviceCreateInfo. Kiln reads the enabled features from it during the call: from
   * VkPhysicalDeviceFeatures(2), -Vulkan11Features to -Vulkan13Features, or the extensions' own structs. */
  const void *device_create_info;
  uint64_t reserved[4]; /* Zeros. */
} kiln_vulkan_queue;

#include <kiln/detail/restore_macros.h>

#endif
