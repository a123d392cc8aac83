#include "test/runtime-stub/drivers/machine.hpp"

#include <cstdlib>
#include <cstring>
#include <dlfcn.h>

namespace fake {

Machine &machine() {
  static auto *const instance = new Machine;
  return *instance;
}

static thread_local int callDepth = 0;

bool Call::isRunning() { return callDepth > 0; }
Call::~Call() { --callDepth; }

Call::Call(const char *name) : lock(machine().mutex) {
  ++callDepth;
  ++machine().calls[name];
}

bool Machine::expect(bool holds, const std::string &what) {
  if (!holds)
    violations.push_back(what);
  return holds;
}

Object *Machine::create(Kind kind, int device, std::string text, Object *parent) {
  auto object = std::make_shared<Object>();
  object->kind = kind;
  object->device = device;
  object->text = std::move(text);
  object->parent = parent;
  return (objects[object.get()] = object).get();
}

Object *Machine::find(const void *handle, Kind kind) {
  const auto found = objects.find(handle);
  const bool isLive = found != objects.end() && found->second->kind == kind;
  return expect(isLive, "a dead or foreign handle of kind " + std::to_string(static_cast<int>(kind)))
             ? found->second.get()
             : nullptr;
}

void *Machine::allocate(int device, std::size_t bytes) {
  expect(bytes > 0, "an empty allocation");
  auto memory = std::make_shared<Object>();
  memory->device = device;
  memory->text.reserve(std::max<std::size_t>(bytes, 32)); // On the heap, and so aligned.
  memory->text.assign(bytes, '\x5a');
  objects[memory->text.data()] = memory;
  return memory->text.data();
}

void Machine::destroy(const void *handle, Kind kind) {
  Object *object = find(handle, kind);
  if (object == nullptr)
    return;
  expect(object->work.empty(), "a stream was destroyed with work in it");
  for (auto &entry : objects) {
    if (entry.second->parent == object) {
      expect(kind == Kind::Stream, "an object was destroyed before its parts");
      entry.second->parent = nullptr;
    }
  }
  objects.erase(handle);
}

bool Machine::isDeviceMemory(const void *address, std::size_t bytes) const {
  auto found = objects.upper_bound(address);
  if (found == objects.begin() || std::prev(found)->second->kind != Kind::Memory)
    return false;
  const std::string &memory = std::prev(found)->second->text;
  return static_cast<const char *>(address) + bytes <= memory.data() + memory.size();
}

void Machine::submit(const void *stream, std::function<void()> command) {
  if (Object *object = find(stream, Kind::Stream)) {
    object->work.push_back(std::move(command));
    ++object->submitted;
  }
}

void Machine::runUpTo(Object &stream, std::uint64_t command) {
  while (stream.done < command && !stream.work.empty()) {
    const auto next = std::move(stream.work.front());
    stream.work.pop_front();
    next();
    ++stream.done;
  }
}

void Machine::synchronize(const void *stream) {
  if (Object *object = find(stream, Kind::Stream))
    runUpTo(*object, object->submitted);
}

void Machine::copy(const void *stream, void *to, const void *from, std::size_t bytes, bool toDevice,
                   bool fromDevice) {
  submit(stream, [=, this] {
    if (expect((!toDevice || isDeviceMemory(to, bytes)) && (!fromDevice || isDeviceMemory(from, bytes)),
               "a copy outside live device memory"))
      std::memcpy(to, from, bytes);
    bytesToHost += toDevice ? 0 : bytes;
  });
}

void Machine::record(const void *event, const void *stream) {
  submit(stream, [] {});
  Object *recorded = find(event, Kind::Event);
  if (recorded != nullptr && (recorded->parent = find(stream, Kind::Stream)) != nullptr)
    recorded->submitted = recorded->parent->submitted;
}

void Machine::setArgument(const void *function, std::size_t index, std::size_t size, const void *value) {
  Object *state = find(function, Kind::Function);
  state->arguments.resize(std::max(state->arguments.size(), index + 1));
  if (value == nullptr)
    state->localBytes = static_cast<std::uint32_t>(size);
  else if (expect(size == 8, "an argument of the wrong size"))
    std::memcpy(&state->arguments[index], value, size);
}

void Machine::launch(const void *stream, const void *function, Launch launch) {
  const Object *code = find(function, Kind::Function);
  const Object *queue = find(stream, Kind::Stream);
  if (code == nullptr || queue == nullptr)
    return;
  const Size3 &size = launch.groupSize;
  expect(code->device == queue->device, "a function was launched on another device");
  expect(size[0] * size[1] * size[2] - 1 < 1024 && size[2] <= 64, "a group's size is out of range");
  expect(launch.groups[0] > 0 && launch.groups[1] > 0 && launch.groups[2] > 0, "an empty grid");
  expect(launch.parameters.size() == parameterCount(function), "a wrong number of parameters");
  launch.device = queue->device;
  launch.function = code->text;
  launch.binary = code->parent->text;
  submit(stream, [=, this] {
    if (find(function, Kind::Function) != nullptr)
      kernels.at(launch.function).run(launch);
    launches.push_back(launch);
  });
}

Object *Machine::loadModule(int device, const std::string &binary) {
  return binary.starts_with("rejected") ? nullptr : create(Kind::Module, device, binary);
}

std::size_t Machine::parameterCount(const void *function) {
  const Object *code = find(function, Kind::Function);
  return code != nullptr ? kernels.at(code->text).parameterCount : 0;
}

void waitForEvent(const void *stream, const void *event) {
  const Object *recorded = machine().find(event, Kind::Event);
  if (machine().expect(recorded != nullptr && recorded->parent != nullptr, "a wait for an unrecorded event"))
    machine().submit(stream, [earlier = machine().objects.at(recorded->parent),
                              command = recorded->submitted] { machine().runUpTo(*earlier, command); });
}

float commandsBetween(const void *start, const void *stop) {
  const Object *last = machine().find(stop, Kind::Event);
  machine().expect(last->parent->done >= last->submitted, "an event was read before it happened");
  return static_cast<float>(last->submitted - machine().find(start, Kind::Event)->submitted - 1);
}

void unloadWithFunctions(const void *module) {
  std::erase_if(machine().objects, [&](const auto &entry) { return entry.second->parent == module; });
  machine().destroy(module, Kind::Module);
}

void *resolve(const char *library, const char *symbol) {
  Dl_info self{};
  dladdr(reinterpret_cast<void *>(&resolve), &self);
  if (std::strncmp(library, "libze", 5) != 0)
    return dlsym(dlopen(self.dli_fname, RTLD_NOW), symbol);
  static void *const loader = [&] {
    const std::string path = self.dli_fname;
    setenv("ZE_ENABLE_ALT_DRIVERS", (path.substr(0, path.rfind('/')) + "/libkiln-test-level-zero.so").c_str(),
           1);
    for (const char *check : {"ZE_ENABLE_VALIDATION_LAYER", "ZE_ENABLE_PARAMETER_VALIDATION"})
      setenv(check, "1", 1);
    return dlopen("libze_loader.so.1", RTLD_NOW);
  }();
  if (loader == nullptr)
    return nullptr;
  // This loader lacks the function. Its stand-in counts a second driver, which then fails to start.
  const auto initDrivers = +[](std::uint32_t *count, void **drivers, const void *) {
    const Call call("zeInitDrivers");
    reinterpret_cast<int (*)(int)>(dlsym(loader, "zeInit"))(0);
    const int code =
        reinterpret_cast<int (*)(std::uint32_t *, void **)>(dlsym(loader, "zeDriverGet"))(count, drivers);
    *count += drivers == nullptr ? 1 : 0;
    return code;
  };
  return std::strcmp(symbol, "zeInitDrivers") == 0 ? reinterpret_cast<void *>(initDrivers)
                                                   : dlsym(loader, symbol);
}

} // namespace fake
