// Gives each stepper its controls. Without scripts, the reader sees all of its frames, one under another.
document.addEventListener("DOMContentLoaded", () => {
  document.querySelectorAll(".nslab-stepper").forEach(addControls);
});

function element(tag, properties) {
  return Object.assign(document.createElement(tag), properties);
}

function addControls(stepper) {
  const frames = [...stepper.querySelectorAll("img")];
  const last = frames.length - 1;
  const back = element("button", { textContent: "Back" });
  const next = element("button", { textContent: "Next" });
  const play = element("button", { textContent: "Play" });
  const slider = element("input", { type: "range", max: last, value: 0, ariaLabel: "Step" });
  const counter = element("span", { role: "status" });
  let timer = null;

  function show(wanted) {
    slider.value = wanted; // the slider keeps it within the frames
    const index = slider.valueAsNumber;
    for (const [number, frame] of frames.entries()) {
      frame.hidden = number !== index;
    }
    counter.textContent = `step ${index + 1} of ${frames.length}`;
    back.disabled = index === 0;
    next.disabled = index === last;
    if (index === last) pause();
  }

  function start() {
    if (slider.valueAsNumber === last) show(0);
    play.textContent = "Pause";
    timer = setInterval(next.onclick, 1000 * stepper.dataset.seconds);
  }

  function pause() {
    clearInterval(timer);
    timer = null;
    play.textContent = "Play";
  }

  back.onclick = () => show(slider.valueAsNumber - 1);
  next.onclick = () => show(slider.valueAsNumber + 1);
  slider.oninput = () => show(slider.valueAsNumber);
  play.onclick = () => (timer ? pause() : start());

  const controls = element("div", { className: "nslab-controls" });
  controls.append(back, next, play, slider, counter);
  stepper.prepend(controls);
  show(0);
}
