/* Stands in for the CUDA runtime's header of this name. cupti_callbacks.h includes it and uses
 * nothing from it, and the real one needs nvcc's headers, which pip and conda ship apart. */
