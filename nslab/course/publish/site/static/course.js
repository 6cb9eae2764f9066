// Gives each stepper its controls. Without scripts, the reader sees all of its frames, one under another.
document.addEventListener("DOMContentLoaded", () => {
  for (const stepper of document.querySelectorAll(".nslab-stepper")) {
    const frames = [...stepper.querySelectorAll("img")];
    const controls = Object.assign(document.createElement("div"), { className: "nslab-controls" });
    const add = (tag, properties) => controls.appendChild(Object.assign(document.createElement(tag), properties));
    const [back, next, play] = ["Back", "Next", "Play"].map((textContent) => add("button", { textContent }));
    const slider = add("input", { type: "range", max: frames.length - 1, value: 0, ariaLabel: "Step" });
    const counter = add("span", { role: "status" });
    let timer = null;

    const pause = () => {
      clearInterval(timer);
      timer = null;
      play.textContent = "Play";
    };
    const show = (wanted) => {
      slider.value = wanted;
      const index = slider.valueAsNumber;
      frames.forEach((frame, number) => (frame.hidden = number !== index));
      counter.textContent = `step ${index + 1} of ${frames.length}`;
      back.disabled = index === 0;
      next.disabled = index === frames.length - 1;
      if (next.disabled) pause();
    };

    back.onclick = () => show(slider.valueAsNumber - 1);
    next.onclick = () => show(slider.valueAsNumber + 1);
    slider.oninput = () => show(slider.valueAsNumber);
    play.onclick = () => {
      if (timer) return pause();
      if (next.disabled) show(0);
      play.textContent = "Pause";
      timer = setInterval(next.onclick, 1000 * stepper.dataset.seconds);
    };
    stepper.prepend(controls);
    show(0);
  }
});
