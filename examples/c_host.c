/* A C program that embeds Python to get a model and an instrument, and then calls them on its own
 * threads and buffers, without the GIL. docs/guide/embedding.md has the command that builds it. */

#include <stellarnn.h>

#include <pthread.h>
#include <stdio.h>

enum {
    THREAD_COUNT = 2,   /* each thread predicts one star */
    SAMPLE_COUNT = 343, /* in a Gaia XP spectrum */
    TARGET_COUNT = 3,   /* of the model; the first is the effective temperature */
    PIXEL_COUNT = 51,   /* in a DISPI, the dispersed image of a star */
    PRINTED_PIXEL = 30
};

static const char *SETUP_CODE =
    "import numpy as np, astropy.units as u, stellarnn as snn\n"
    "model = snn.load('gaia-xp').handle()\n"
    "wavelength = np.linspace(200, 1100, 343) * u.nm\n"
    "instrument = snn.diva.Instrument().handle(wavelength, 'Jy', 'dispi')\n"
    "flux = snn.gaia_examples().flux.value.tobytes()\n";

struct prediction_job {
    const snn_model *model;
    const float *flux;
    float results[TARGET_COUNT];
    float errors[TARGET_COUNT];
    int32_t flags;
    int status;
};

static void *run_prediction_job(void *job_pointer) {
    struct prediction_job *job = job_pointer;
    job->status = job->model->predict(job->model, /* stars */ 1, SNN_FLOAT, job->flux,
                                      /* errors */ NULL, /* mask */ NULL, job->results,
                                      job->errors, &job->flags);
    return NULL;
}

/* Predict the first THREAD_COUNT rows of `flux` concurrently, and return an snn_status. */
static int predict_on_threads(const snn_model *model, const float *flux) {
    struct prediction_job jobs[THREAD_COUNT];
    pthread_t threads[THREAD_COUNT];
    for (int i = 0; i < THREAD_COUNT; i++) {
        jobs[i] = (struct prediction_job){.model = model, .flux = flux + i * SAMPLE_COUNT};
        pthread_create(&threads[i], NULL, run_prediction_job, &jobs[i]);
    }
    for (int i = 0; i < THREAD_COUNT; i++) {
        pthread_join(threads[i], NULL);
    }
    for (int i = 0; i < THREAD_COUNT; i++) {
        if (jobs[i].status != SNN_OK) return jobs[i].status;
        printf("teff %.9g error %.9g flags %d\n", jobs[i].results[0], jobs[i].errors[0],
               jobs[i].flags);
    }
    return SNN_OK;
}

/* Render a flat spectrum, add background and noise, and return an snn_status. */
static int observe_flat_spectrum(const snn_instrument *instrument) {
    const double v_mag = 10;
    const double ebv = 0;
    double flux[SAMPLE_COUNT];
    for (int i = 0; i < SAMPLE_COUNT; i++) flux[i] = 1;

    float electrons[PIXEL_COUNT];
    int status = instrument->render(instrument, /* stars */ 1, SNN_DOUBLE, flux, &v_mag, &ebv,
                                    electrons, /* bands */ NULL);
    if (status != SNN_OK) return status;
    for (int i = 0; i < PIXEL_COUNT; i++) electrons[i] += (float)instrument->background;

    double noisy[PIXEL_COUNT];
    status = instrument->add_noise(/* stars */ 1, PIXEL_COUNT, SNN_FLOAT, electrons,
                                   instrument->read_noise, /* seed */ 0, /* start */ 0, noisy);
    if (status != SNN_OK) return status;
    printf("electrons %.9g noisy %.9g\n", electrons[PRINTED_PIXEL], noisy[PRINTED_PIXEL]);
    return SNN_OK;
}

static int print_python_error(void) {
    PyErr_Print();
    return 1;
}

int main(void) {
    Py_Initialize();
    PyObject *globals = PyDict_New(); /* keeps the capsules, and so the handles, alive */
    if (PyRun_String(SETUP_CODE, Py_file_input, globals, globals) == NULL) {
        return print_python_error();
    }
    const snn_model *model = snn_model_from(PyDict_GetItemString(globals, "model"));
    if (model == NULL) return print_python_error();
    const snn_instrument *instrument =
        snn_instrument_from(PyDict_GetItemString(globals, "instrument"));
    if (instrument == NULL) return print_python_error();
    const float *flux = (const float *)PyBytes_AsString(PyDict_GetItemString(globals, "flux"));

    PyEval_SaveThread(); /* releases the GIL, which nothing below needs */
    if (predict_on_threads(model, flux) != SNN_OK) return 1;
    if (observe_flat_spectrum(instrument) != SNN_OK) return 1;
    return 0;
}
