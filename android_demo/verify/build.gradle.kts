import org.gradle.api.tasks.testing.logging.TestExceptionFormat
import org.jetbrains.kotlin.gradle.tasks.KotlinCompile
import ru.vyarus.gradle.plugin.animalsniffer.AnimalSnifferExtension

buildscript {
    repositories.mavenCentral()
    dependencies.classpath("ru.vyarus:gradle-animalsniffer-plugin:2.0.1")
}

plugins { alias(libs.plugins.kotlin.jvm) }

// LiteRT is only in Google's repository. These hold the same Interpreter classes, under its old
// name.
val interpreter: Configuration by configurations.creating
val interpreterClasses by
    tasks.registering(Sync::class) {
        for (archive in interpreter) {
            from(zipTree(archive)) {
                include("classes.jar")
                rename { "${archive.nameWithoutExtension}.jar" }
            }
        }
        into(layout.buildDirectory.dir("interpreter"))
    }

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

tasks.register<JavaExec>("speed") {
    dependsOn(interpreterLibrary)
    classpath = sourceSets.test.get().runtimeClasspath
    mainClass = "kerasskim.KotlinSpeedKt"
    systemProperty("java.library.path", nativeFolder)
}

dependencies {
    interpreter("org.tensorflow:tensorflow-lite:2.16.1@aar")
    interpreter("org.tensorflow:tensorflow-lite-api:2.16.1@aar")
    implementation(files(interpreterClasses).asFileTree)
    compileOnly("org.robolectric:android-all:16-robolectric-13921718")
    implementation(project(":cascade"))
    implementation(libs.coroutines.android)
    testImplementation(testFixtures(project(":cascade")))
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
        outputs.upToDateWhen { false } // They depend on the Python server too.
        testLogging {
            events("skipped", "failed")
            exceptionFormat = TestExceptionFormat.FULL
        }
    }
}
