import java.time.Duration
import org.gradle.api.tasks.testing.logging.TestExceptionFormat
import org.jetbrains.kotlin.gradle.tasks.KotlinCompile
import ru.vyarus.gradle.plugin.animalsniffer.AnimalSnifferExtension

buildscript {
    repositories.mavenCentral()
    dependencies.classpath("ru.vyarus:gradle-animalsniffer-plugin:2.0.1")
}

plugins { alias(libs.plugins.kotlin.jvm) }

/** Unpacks the classes of Android archives, which a plain JVM build cannot read. */
fun classesOf(archives: Configuration): FileTree {
    val unpack =
        tasks.register<Sync>("unpack-${archives.name}") {
            for (archive in archives) {
                from(zipTree(archive)) {
                    include("classes.jar")
                    rename { "${archive.nameWithoutExtension}.jar" }
                }
            }
            into(layout.buildDirectory.dir(archives.name))
        }
    return files(unpack).asFileTree
}

// LiteRT is only in Google's repository. These hold the same Interpreter classes, under its old
// name.
val interpreter: Configuration by configurations.creating

val nativeFolder = file("build/native")
val interpreterLibrary by
    tasks.registering(Exec::class) {
        onlyIf { System.getProperty("os.arch") == "amd64" }
        commandLine("./port-jni", interpreter.single { "api" !in it.name }, nativeFolder)
    }

tasks.test {
    dependsOn(interpreterLibrary)
    systemProperty("java.library.path", nativeFolder)
}

sourceSets {
    main {
        java.srcDir("build/linked/java") // The R class, from aapt2.
        kotlin.srcDir("../app/src/main/kotlin")
    }
    test { kotlin.srcDirs("../app/src/test/kotlin", "../../benchmarks") }
}

// MainActivity under Robolectric. It has a process of its own, because a native library can belong
// to only one class loader.
val activity: SourceSet by sourceSets.creating
val androidJar: Configuration by configurations.creating
val testArchives: Configuration by configurations.creating { isTransitive = false }

val activityTest by
    tasks.registering(Test::class) {
        onlyIf { System.getProperty("os.arch") == "amd64" }
        dependsOn(interpreterLibrary)
        testClassesDirs = activity.output.classesDirs
        classpath = activity.runtimeClasspath
        maxHeapSize = "1g"
        systemProperty("java.library.path", nativeFolder)
        systemProperty("robolectric.offline", true)
        systemProperty("robolectric.dependency.dir", androidJar.singleFile.parent)
    }

tasks.check { dependsOn(activityTest) }

tasks.register<JavaExec>("speed") {
    dependsOn(interpreterLibrary)
    classpath = sourceSets.test.get().runtimeClasspath
    mainClass = "kerasskim.KotlinSpeedKt"
    systemProperty("java.library.path", nativeFolder)
}

dependencies {
    interpreter("org.tensorflow:tensorflow-lite:2.16.1@aar")
    interpreter("org.tensorflow:tensorflow-lite-api:2.16.1@aar")
    implementation(classesOf(interpreter))
    compileOnly("org.robolectric:android-all:16-robolectric-13921718")
    implementation(project(":cascade"))
    implementation(libs.coroutines.android)
    testImplementation(testFixtures(project(":cascade")))

    androidJar("org.robolectric:android-all-instrumented:14-robolectric-10818077-i7")
    testArchives("androidx.test:monitor:1.8.0@aar")
    testArchives("androidx.test.espresso:espresso-idling-resource:3.7.0@aar")
    "activityImplementation"("org.robolectric:robolectric:4.16") {
        exclude(group = "androidx.test")
        exclude(group = "androidx.test.espresso")
    }
    "activityImplementation"(classesOf(testArchives) + androidJar)
    "activityImplementation"(sourceSets.main.get().runtimeClasspath)
    "activityImplementation"(testFixtures(project(":cascade")))
}

allprojects {
    plugins.withId("org.jetbrains.kotlin.jvm") {
        // Fails on any class or method that Android 7's public API lacks.
        apply(plugin = "ru.vyarus.animalsniffer")
        dependencies.add(
            "signature",
            "net.sf.androidscents.signature:android-api-level-24:7.0_r2@signature",
        )
        configure<AnimalSnifferExtension> {
            sourceSets = listOf(the<SourceSetContainer>()["main"])
            excludeJars("android-all-*")
        }
    }
    tasks.withType<KotlinCompile>().configureEach { compilerOptions.allWarningsAsErrors = true }
    tasks.withType<Test>().configureEach {
        timeout = Duration.ofMinutes(8) // For a hang outside a test, where no rule applies.
        outputs.upToDateWhen { false } // They depend on the Python server too.
        testLogging {
            events("skipped", "failed")
            exceptionFormat = TestExceptionFormat.FULL
        }
    }
}
