/* An external LiteRT delegate that takes one kind of node, and negates its float32 input.
 *
 * Options: takes (a builtin code; NEG by default), offset (added to each result), broken (its
 * kernel fails to prepare), backends (only CpuRef exists). Any other is refused.
 * The structs are the leading fields of those in LiteRT's C API.
 */
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { OK, FAILED };
enum { BUILTIN_DELEGATE = 51, BUILTIN_NEG = 59 };

typedef struct Context Context;
typedef struct Delegate Delegate;
typedef struct { int size, data[]; } IntArray;
typedef struct { IntArray *inputs, *outputs, *intermediates, *temporaries; void *user_data; } Node;

typedef struct {
  int type;
  float *data;
  IntArray *dims;
  struct { float scale; int32_t zero_point; } params;
  int allocation_type;
  size_t bytes;
  const void *allocation;
  const char *name;
  Delegate *delegate;
  int buffer_handle;
  _Bool data_is_stale, is_variable;
  struct { int type; void *params; } quantization;
  void *sparsity;
  IntArray *dims_signature;
} Tensor;

typedef struct {
  void *(*init)(Context *, const char *, size_t);
  void (*free)(Context *, void *);
  int (*prepare)(Context *, Node *);
  int (*invoke)(Context *, Node *);
  void *profiling_string;
  int32_t builtin_code;
  const char *custom_name;
  int version;
  void *registration_external, *async_kernel;
  uint64_t inplace_operator;
} Registration;

struct Context {
  size_t tensors_size;
  int (*GetExecutionPlan)(Context *, IntArray **);
  Tensor *tensors;
  void *impl, *ResizeTensor;
  void (*ReportError)(Context *, const char *, ...);
  void *AddTensors;
  int (*GetNodeAndRegistration)(Context *, int, Node **, Registration **);
  int (*ReplaceNodeSubsetsWithDelegateKernels)(Context *, Registration, IntArray *, Delegate *);
};

struct Delegate {
  void *data;
  int (*Prepare)(Context *, Delegate *);
  void *CopyFromBufferHandle, *CopyToBufferHandle, *FreeBufferHandle;
  int64_t flags;
  void *opaque_delegate_builder;
};

static int takes = BUILTIN_NEG, broken;
static float offset;

static int prepare(Context *context, Node *node) {
  if (broken) context->ReportError(context, "the device is on fire");
  return broken ? FAILED : OK;
}

static int invoke(Context *context, Node *node) {
  Tensor *x = &context->tensors[node->inputs->data[0]];
  Tensor *y = &context->tensors[node->outputs->data[0]];
  for (size_t at = 0; at < y->bytes / sizeof(float); at++) y->data[at] = offset - x->data[at];
  return OK;
}

static int take_nodes(Context *context, Delegate *delegate) {
  IntArray *plan;
  if (context->GetExecutionPlan(context, &plan) != OK) return FAILED;
  IntArray *taken = calloc(1 + plan->size, sizeof(int));
  for (int at = 0; at < plan->size; at++) {
    Node *node;
    Registration *kind;
    context->GetNodeAndRegistration(context, plan->data[at], &node, &kind);
    if (kind->builtin_code == takes) taken->data[taken->size++] = plan->data[at];
  }
  Registration kernel = {
      .prepare = prepare, .invoke = invoke, .builtin_code = BUILTIN_DELEGATE,
      .custom_name = "Negating", .version = 1};
  int status = context->ReplaceNodeSubsetsWithDelegateKernels(context, kernel, taken, delegate);
  free(taken);
  return status;
}

Delegate *tflite_plugin_create_delegate(char **keys, char **values, size_t count,
                                        void (*report)(const char *)) {
  static Delegate delegate = {.Prepare = take_nodes};
  for (size_t at = 0; at < count; at++) {
    if (!strcmp(keys[at], "takes")) takes = atoi(values[at]);
    else if (!strcmp(keys[at], "offset")) offset = atof(values[at]);
    else if (!strcmp(keys[at], "broken")) broken = atoi(values[at]);
    else if (strcmp(keys[at], "backends") || strcmp(values[at], "CpuRef")) {
      report("unknown setting ");
      report(values[at]);
      return NULL;
    }
  }
  return &delegate;
}

void tflite_plugin_destroy_delegate(Delegate *delegate) {}
