/* The C API of stellarnn. docs/guide/embedding.md describes it.
 *
 * Python's Model.handle() and Instrument.handle() return capsules, from which snn_model_from and
 * snn_instrument_from extract a handle. A handle is valid as long as its capsule is alive.
 *
 * A handle's functions need no GIL, start no threads, and may be called from many threads at once.
 * Each returns an snn_status. Arrays are C-contiguous, with one row for each of `stars` stars, and
 * `type` is the snn_type of the `const void *` arrays. */

#ifndef STELLARNN_H
#define STELLARNN_H

#include <Python.h>
#include <stddef.h>
#include <stdint.h>

/* Incremented whenever a struct below, or the meaning of a field, changes. */
#define SNN_ABI_VERSION 1

enum snn_status {
    SNN_OK = 0,
    SNN_BAD_ARGUMENT = 1, /* a required pointer is NULL, or a number is out of range */
    SNN_BAD_VALUE = 2,    /* a flux is not finite, or a number of electrons is out of range */
    SNN_NOT_COVERED = 3,  /* too much of a star's light falls in gaps of the wavelength grid */
    SNN_NO_MEMORY = 4
};

/* The bits of a star's flags, as in stellarnn.Flag. */
enum snn_flag {
    SNN_UNUSABLE = 1,
    SNN_UNFAMILIAR = 2,
    SNN_INCOMPLETE = 4,
    SNN_EDGE = 8,
    SNN_AMBIGUOUS = 16
};

enum snn_type { SNN_FLOAT = 0, SNN_DOUBLE = 1 };

typedef struct snn_model {
    int abi_version;
    size_t inputs;  /* the number of values in an input row */
    size_t outputs; /* the number of targets, or of classes */
    /* Estimate the targets or class probabilities of each star.
     *
     * `values`, `errors` and `mask` (nonzero marks a bad sample) have shape (stars, inputs).
     * `results` and `result_errors` have shape (stars, outputs), and `flags` one entry per star.
     * `errors`, `mask` and `result_errors` may be NULL. A row that cannot be used does not make
     * the call fail: it gets NaN results and the flag SNN_UNUSABLE. */
    int (*predict)(const struct snn_model *model, size_t stars, int type, const void *values,
                   const void *errors, const unsigned char *mask, float *results,
                   float *result_errors, int32_t *flags);
    const void *state; /* private */
} snn_model;

typedef struct snn_instrument {
    int abi_version;
    size_t samples;    /* the number of samples in a spectrum */
    size_t pixels;     /* the number of pixels in a frame, or in a DISPI (dispersed image) */
    size_t bands;      /* the number of photometric bands; 0 for frames */
    double background; /* electrons from sky and dark current, per pixel and frame */
    double read_noise; /* electrons, per pixel and frame */
    /* Compute the electrons that each star produces in one frame, without background or noise.
     *
     * `flux` has shape (stars, samples). `v_mag` and `ebv` hold each star's V magnitude and E(B-V).
     * `pixels` has shape (stars, pixels). `bands` has shape (stars, bands), and may be NULL. */
    int (*render)(const struct snn_instrument *instrument, size_t stars, int type, const void *flux,
                  const double *v_mag, const double *ebv, float *pixels, float *bands);
    /* Add Poisson noise and Gaussian read noise, with the same results as stellarnn.add_noise.
     *
     * `electrons` and `noisy` have shape (stars, pixels). `start` is the number of the first star,
     * so that a batch gets the same noise however it is split into calls. */
    int (*add_noise)(size_t stars, size_t pixels, int type, const void *electrons,
                     double read_noise, uint64_t seed, uint64_t start, double *noisy);
    const void *state; /* private */
} snn_instrument;

/* Return the handle in a capsule. These three functions need the GIL. If the capsule is of another
 * kind or ABI version, they set a Python exception and return NULL. */

static inline const void *snn_handle_from(PyObject *capsule, const char *name) {
    /* The first field of every handle is its abi_version. */
    const int *version = (const int *)PyCapsule_GetPointer(capsule, name);
    if (version != NULL && *version != SNN_ABI_VERSION) {
        PyErr_Format(PyExc_ImportError, "stellarnn has ABI version %d, but this was built for %d",
                     *version, SNN_ABI_VERSION);
        return NULL;
    }
    return version;
}

static inline const snn_model *snn_model_from(PyObject *capsule) {
    return (const snn_model *)snn_handle_from(capsule, "stellarnn.model");
}

static inline const snn_instrument *snn_instrument_from(PyObject *capsule) {
    return (const snn_instrument *)snn_handle_from(capsule, "stellarnn.instrument");
}

#endif
