// An audio worklet: the microphone as 16-bit samples at 16 kHz, after four bytes of room for a scene's number.

const RATE = 16000;
const CHUNK = 1024;

class Microphone extends AudioWorkletProcessor {
  #chunk = new Int16Array(2 + CHUNK);
  #filled = 2;
  #sum = 0;
  #count = 0;
  #phase = 0;

  process([[samples = []]]) {
    for (const sample of samples) {
      this.#sum += sample;
      this.#count++;
      if ((this.#phase += RATE) < sampleRate) continue;
      const mean = Math.max(-1, Math.min(1, this.#sum / this.#count));
      this.#sum = this.#count = 0;
      for (; this.#phase >= sampleRate; this.#phase -= sampleRate) this.#add(mean * 32767);
    }
    return true;
  }

  #add(sample) {
    this.#chunk[this.#filled++] = sample;
    if (this.#filled < this.#chunk.length) return;
    this.port.postMessage(this.#chunk.buffer);
    this.#filled = 2;
  }
}

registerProcessor("microphone", Microphone);
